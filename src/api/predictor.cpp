#include "trueshape/predictor.h"

#include <list>

#include "api/batches.h"
#include "api/file_of.h"
#include "base/os.h"
#include "compile/compile.h"
#include "containers/npy.h"
#include "diagnose/analysis.h"
#include "runtime/executable.h"

namespace trueshape {
namespace {

// Each plan holds its own packed weights, so few are kept.
constexpr size_t kPlansKept = 4;

// What decides which input each piece of data is for.
std::vector<std::string> names_of(std::span<const diagnose::Given> given) {
  std::vector<std::string> names;
  for (const auto& [name, item] : given) names.insert(names.end(), {name, item.name});
  return names;
}

}  // namespace

class Predictor::Engine {
 public:
  Engine(Model model, Options options, int threads)
      : model_(std::move(model)), options_(std::move(options)), threads_(threads) {}

  Prediction predict(std::span<const Data> inputs, std::optional<int64_t> batch_size,
                     const std::function<void()>& between_batches) {
    Prediction prediction{{.format = model_.format()}};
    try {
      const std::vector<Job> jobs = prepare(inputs, batch_size, prediction.report);
      if (prediction.report.verdict() == Verdict::kOk) run(jobs, between_batches, prediction);
    } catch (const Error& error) {
      std::vector<Finding>& findings = prediction.report.findings;
      std::ranges::move(diagnose::report_failure(file_of(model_), error).findings,
                        std::back_inserter(findings));
      diagnose::settle(findings);
      prediction.outputs.clear();
    }
    return prediction;
  }

 private:
  struct Compiled {
    std::vector<ReportedShape> shapes;
    Report report;
    std::shared_ptr<Executable> executable;  // null unless the verdict is ok
  };

  struct Job {
    Batch batch;
    std::shared_ptr<Executable> executable;
  };

  std::vector<Job> prepare(std::span<const Data> inputs, std::optional<int64_t> batch_size,
                           Report& report) {
    const std::vector<diagnose::Given> given = diagnose::read_data(inputs);
    const std::scoped_lock lock(mutex_);
    if (!question_ || names_of(given) != names_) {
      compiled_.clear();
      question_.emplace(file_of(model_), options_, given);
      names_ = names_of(given);
    }
    const Batch data = question_->feed(given);
    std::vector<Batch> batches = split_into_batches(question_->declared(), data, batch_size);
    // A graph may be built for exactly one batch, but a Keras model is checked on all its data.
    const bool is_checked_whole = batches.size() > 1 && holds_layers(model_.format());
    if (is_checked_whole) report = analyse(*question_, data).report;
    std::vector<Job> jobs;
    for (Batch& batch : batches) {
      if (report.verdict() != Verdict::kOk) break;
      const Compiled& compiled = compile_for(batch);
      if (!compiled.executable || (jobs.empty() && !is_checked_whole)) report = compiled.report;
      jobs.push_back({std::move(batch), compiled.executable});
    }
    return jobs;
  }

  Compiled compile_for(const Batch& batch) {
    std::vector<ReportedShape> shapes = diagnose::shapes_of(batch);
    const auto known = std::ranges::find(compiled_, shapes, &Compiled::shapes);
    if (known != compiled_.end()) {
      compiled_.splice(compiled_.begin(), compiled_, known);
      return *known;
    }
    auto [report, program] = analyse(*question_, batch);
    Compiled compiled{std::move(shapes), std::move(report)};
    if (compiled.report.verdict() != Verdict::kOk) return compiled;
    if (compiled_.size() == kPlansKept) compiled_.pop_back();
    compiled.executable =
        std::make_shared<Executable>(compile(std::move(*program), threads_), state_, threads_);
    // What was said of this data is not true of other data of its shape.
    Report& kept = compiled_.emplace_front(compiled).report;
    kept.adjustments.clear();
    std::erase_if(kept.findings,
                  [](const Finding& found) { return found.code == Code::kNotFinite; });
    return compiled;
  }

  static void run(const std::vector<Job>& jobs, const std::function<void()>& between_batches,
                  Prediction& prediction) {
    std::vector<TensorInfo>& described = prediction.report.outputs;
    std::vector<std::vector<Tensor>> parts(described.size());
    std::vector<Batch> batches;
    for (const auto& [batch, executable] : jobs) {
      if (between_batches && !batches.empty()) between_batches();
      const std::vector<Tensor> outputs = executable->run(diagnose::tensors_of(batch));
      for (size_t i = 0; i < outputs.size(); ++i) parts[i].push_back(outputs[i]);
      batches.push_back(batch);
    }
    for (size_t i = 0; i < parts.size(); ++i) {
      Tensor whole = join_batches(described[i].name, parts[i], batches);
      described[i].shape = report(to_shape(whole.extents()));
      prediction.outputs.push_back({described[i].name, std::move(whole)});
    }
  }

  Model model_;
  Options options_;
  ThreadPool threads_;
  State state_;
  std::mutex mutex_;  // for all that follows
  std::optional<diagnose::Question> question_;
  std::vector<std::string> names_;
  std::list<Compiled> compiled_;  // the last used first
};

Predictor::Predictor(Model model, Options options, std::optional<int> threads)
    : engine_(std::make_unique<Engine>(std::move(model), std::move(options),
                                       threads.value_or(os::usable_cores()))) {}

Predictor::~Predictor() = default;

Prediction Predictor::predict(std::span<const Data> inputs, std::optional<int64_t> batch_size,
                              const std::function<void()>& between_batches) {
  return engine_->predict(inputs, batch_size, between_batches);
}

void Prediction::save(const std::filesystem::path& path) const {
  std::vector<NamedArray> arrays;
  arrays.reserve(outputs.size());
  for (const auto& [name, tensor] : outputs) arrays.push_back({name, tensor});
  write_npz(path, arrays);
}

}  // namespace trueshape

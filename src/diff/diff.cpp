#include "diff/diff.h"

#include <deque>

#include "check/analysis.h"
#include "check/samples/sample.h"
#include "check/samples/tensor_difference.h"
#include "core/base/fail.h"
#include "core/base/os.h"
#include "core/base/suggest.h"
#include "diff/explanation.h"
#include "diff/port_order.h"
#include "frontends/registry/read_model.h"

namespace trueshape {
namespace {

using checking::Precision;
using checking::Recording;
using checking::UserData;

constexpr double kTolerance = 1e-4;
// Half floats have three significant digits, and a deep model can harmlessly lose one of them.
constexpr double kHalfTolerance = 2e-2;
// Every intermediate tensor is kept in memory, so generated images are small.
constexpr int64_t kSmallFreeSize = 64;
// Series are short because each sample is compiled again. Table rows that differ are tried first.
constexpr int64_t kLongestSeries = 16;

int64_t count_free_sizes(const checking::BoundModel& bound_model) {
  int64_t count = 0;
  for (const Input& input : bound_model.declared().inputs()) {
    if (input.value.is_opaque()) return std::numeric_limits<int64_t>::max();
    count += std::ranges::count(input.value.shape(), false, &Dim::is_constant);
  }
  return count;
}

// A sample on which intermediate tensors differ says more than one with only rounding differences.
bool is_more_informative(const Comparison& a, const Comparison& b) {
  return std::pair(a.report.findings.size(), a.largest_difference) >
         std::pair(b.report.findings.size(), b.largest_difference);
}

// Runs each model on the same data, which comes from the user, a recording or the sample generator.
class Runner {
 public:
  Runner(const DiffOptions& options, std::span<const Data> inputs)
      : options_(options),
        given_(checking::read_data(inputs)),
        threads_(options.threads.value_or(os::usable_cores())) {}

  // The report on the first model that was run.
  Report report;

  void take_inputs_from(const Recording& recording, const ModelFile& model) {
    if (!given_.empty()) return;
    const checking::BoundModel bound_model(model, options_);
    const NameIndex tensors(recording.tensors, &checking::RecordedTensor::name);
    for (const Input& input : bound_model.declared().inputs()) {
      const std::optional<size_t> recorded = tensors.find(input);
      if (!recorded) {
        throw Error(
            {.code = Code::kInputCount,
             .message = fmt::format("{} does not hold the input `{}`", recording.file, input.name),
             .cause = recording.file,
             .suggestions = {suggest("add {}", action::GiveInput{input.name})}});
      }
      given_.push_back(
          {input.name, {.source = recording.file, .tensor = recording.tensors[*recorded].tensor}});
    }
  }

  // Compares on the given data, or else on generated samples until the two models differ.
  Comparison compare(std::initializer_list<const ModelFile*> models,
                     FunctionRef<Comparison()> compare_once) {
    if (!given_.empty()) return compare_once();
    std::deque<checking::BoundModel> bound_models;
    for (const ModelFile* model : models) bound_models.emplace_back(*model, options_);
    // Samples for the model with fewer free sizes are more likely to suit both models.
    const auto& stricter = *std::ranges::min_element(bound_models, {}, count_free_sizes);
    const auto& other =
        &stricter == &bound_models.front() ? bound_models.back() : bound_models.front();
    const Program* other_model = &other == &stricter ? nullptr : &other.declared();

    std::optional<Comparison> furthest;
    for_each_series(
        stricter, {kSmallFreeSize, kLongestSeries, other_model}, [&](const auto& series) {
          return std::ranges::all_of(series, [&](const checking::Sample& sample) {
            give(stricter, sample);
            Comparison next;
            try {
              next = compare_once();
            } catch (const Error& error) {
              if (error.finding().code != Code::kIndexRange) throw;
              run(stricter.model());  // throws too, unless only the other model lacks the row
              next.report.findings = error.findings();
            }
            const bool agrees = next.report.verdict() != Verdict::kError;
            if (!furthest || !agrees || is_more_informative(next, *furthest))
              furthest = std::move(next);
            return agrees;
          });
        });
    return std::move(*furthest);
  }

  Recording run(const ModelFile& model, Precision precision = Precision::kFull) {
    const checking::BoundModel bound_model(model, options_, given_);
    const std::vector<checking::InputData> data = bound_model.feed(given_);
    auto [checked, program] = analyse(bound_model, data);
    if (checked.verdict() != Verdict::kOk) {
      for (Finding& finding : checked.findings) {
        finding.message = fmt::format("{}: {}", model.path.string(), finding.message);
      }
      throw Error(std::move(checked.findings));
    }
    if (report.outputs.empty()) report = std::move(checked);
    return record(model, std::move(*program), tensors_of(data), threads_, precision);
  }

 private:
  void give(const checking::BoundModel& bound_model, const checking::Sample& sample) {
    given_.clear();
    report = {};
    for (size_t i = 0; i < sample.size(); ++i) {
      const std::string& key = bound_model.declared().inputs()[i].name;
      given_.push_back({"", {.name = key, .source = sample[i].source, .tensor = sample[i].tensor}});
    }
  }

  const DiffOptions& options_;
  std::vector<UserData> given_;
  ThreadPool threads_;
};

Comparison conclude(const Recording& first, const Recording& second, double tolerance,
                    Report report) {
  const checking::RunComparison run_comparison = compare(first, second, tolerance);
  if (run_comparison.tensors == 0 && run_comparison.outputs.empty() && !run_comparison.mismatch) {
    fail_with_cause(second.file, Code::kOutputName, "{} and {} have no tensor's name in common",
                    first.file, second.file);
  }
  Comparison comparison{std::move(report), run_comparison.tensors};
  for (const auto& [ours, theirs] : run_comparison.outputs) {
    comparison.largest_difference = std::max(
        comparison.largest_difference, checking::relative_difference(ours->tensor, theirs->tensor));
  }
  if (run_comparison.mismatch) {
    comparison.report.findings.push_back(
        explain_mismatch(first, second, run_comparison, tolerance));
    checking::normalize_findings(comparison.report.findings);
  }
  return comparison;
}

}  // namespace

Comparison diff_files(const std::filesystem::path& first, const std::filesystem::path& second,
                      const DiffOptions& options, std::span<const Data> inputs) {
  std::array recordings = {checking::read_recording(first), checking::read_recording(second)};
  std::array<std::optional<ModelFile>, 2> models;
  if (!recordings[0]) models[0] = read_model(first);
  if (!recordings[1]) models[1] = read_model(second);
  Runner runner(options, inputs);
  const double tolerance = options.tolerance.value_or(kTolerance);
  if (models[0] && models[1]) {
    Comparison comparison = runner.compare({&*models[0], &*models[1]}, [&] {
      const Recording ours = runner.run(*models[0]);
      const Recording theirs = runner.run(*models[1]);
      return conclude(ours, theirs, tolerance, runner.report);
    });
    std::vector<Finding>& findings = comparison.report.findings;
    const std::vector<Finding> moved = find_reordered_ports(
        checking::BoundModel(*models[0], options), checking::BoundModel(*models[1], options));
    findings.insert(findings.begin(), moved.begin(), moved.end());
    checking::normalize_findings(findings);
    return comparison;
  }
  for (const size_t side : {0, 1}) {
    if (!models[side]) continue;
    runner.take_inputs_from(*recordings[1 - side], *models[side]);
    recordings[side] = runner.run(*models[side]);
  }
  // Put the model first, since only a model knows the order in which its tensors are computed.
  if (!models[0] && models[1]) std::swap(recordings[0], recordings[1]);
  return conclude(*recordings[0], *recordings[1], tolerance, runner.report);
}

Comparison diff_precisions(const std::filesystem::path& model, const DiffOptions& options,
                           std::span<const Data> inputs) {
  const ModelFile file = read_model(model);
  Runner runner(options, inputs);
  return runner.compare({&file}, [&] {
    const Recording full = runner.run(file);
    Recording half = runner.run(file, Precision::kHalf);
    half.file = "itself in half floats";
    return conclude(full, half, options.tolerance.value_or(kHalfTolerance), runner.report);
  });
}

}  // namespace trueshape

#include <list>

#include "api/file_of.h"
#include "check/analysis.h"
#include "check/labels/check.h"
#include "check/labels/label_values.h"
#include "core/base/elements.h"
#include "core/base/os.h"
#include "frontends/keras/recurrent_state.h"
#include "train/step_log.h"
#include "train/trained.h"
#include "trueshape/training.h"

namespace trueshape {

class Stepper::Engine {
 public:
  using ClassWeights = std::map<int64_t, double>;

  Engine(const Model& model, Purpose purpose, const Objective& objective, const FitOptions& fit,
         Options options)
      : pass_(purpose == Purpose::kTrain ? train::Pass::kTrain : train::Pass::kEvaluate),
        task_(train::make_task(file_of(model), objective, pass_)),
        usual_class_weights_(objective.class_weights),
        options_(std::move(options)),
        threads_(fit.threads.value_or(os::usable_cores())) {
    state_.random.seed(fit.seed);
  }

  Report check(const Samples& samples, std::optional<int64_t> batch_size) const {
    try {
      return train::check(task_, read_dataset(task_, options_, samples), pass_, batch_size).report;
    } catch (const Error& error) {
      return diagnose::report_failure(task_.model, error);
    }
  }

  Assessment step(const Samples& batch, const ClassWeights& class_weights) {
    Assessment result{{.format = task_.model.format}};
    try {
      task_.class_weights = class_weights.empty() ? usual_class_weights_ : class_weights;
      const train::Dataset dataset = read(batch);
      const bool is_compiled = bring_forward(dataset);
      const std::optional<Range> labels = range_of_labels(dataset);
      if (!is_compiled || !labels || *labels != checked_labels_) {
        result.report = train::check(task_, dataset, pass_).report;
        if (result.report.verdict() != Verdict::kOk) return result;
        checked_labels_ = labels.value_or(checked_labels_);
      }
      if (!is_compiled) compile_for(dataset);
      result.figures = run(dataset);
    } catch (const Error& error) {
      std::ranges::copy(error.findings(), std::back_inserter(result.report.findings));
    }
    return result;
  }

  void begin_epoch() {
    clear_variables([](std::string_view key) { return key.starts_with(train::kTallyPrefix); });
  }

  void reset_states() { clear_variables(keras::is_recurrent_state); }

  void finish() {
    raise(log_.forget());
    log_.restart_count();
    if (steps_.empty()) return;
    const train::CompiledStep& step = *steps_.front().step;
    adopt_averages(step.plan.program, step.weights, state_);
  }

  std::optional<double> learning_rate() const {
    if (pass_ != train::Pass::kTrain) return std::nullopt;
    const keras::Optimizer optimizer(task_.compilation.optimizer,
                                     task_.compilation.release.generation());
    return optimizer.has_schedule() ? std::nullopt : std::optional(optimizer.rate().as_number());
  }

  void set_learning_rate(double rate) {
    if (!learning_rate()) fail(Code::kUsage, "there is no constant learning rate to replace");
    if (!(rate >= 0)) fail(Code::kUsage, "the learning rate cannot be {}", rate);
    task_.compilation.optimizer = keras::with_learning_rate(task_.compilation.optimizer, rate);
    apply_rate(rate);
  }

  Model model() {
    if (pass_ != train::Pass::kTrain || steps_.empty()) return model_of(task_.model);
    raise(log_.check_weights());
    State copy;
    for (const auto& [key, tensor] : state_.variables) copy.variables[key] = tensor.clone();
    const train::CompiledStep& step = *steps_.front().step;
    return model_of(trained_model(task_, step.plan.program, step.weights, copy));
  }

 private:
  // Each holds all the activations of a step, so few are kept.
  static constexpr size_t kStepsKept = 8;

  // The lowest and the highest label of each output.
  using Range = std::vector<std::pair<double, double>>;

  // What a step is compiled for.
  struct Form {
    std::vector<ReportedShape> shapes;
    ClassWeights class_weights;

    bool operator==(const Form&) const = default;
  };

  struct Compiled {
    Form form;
    std::shared_ptr<train::CompiledStep> step;
  };

  void clear_variables(bool (*is_chosen)(std::string_view key)) {
    log_.edit([is_chosen](State& state) {
      for (auto& [key, tensor] : state.variables) {
        if (is_chosen(key)) tensor = Tensor(tensor.dtype(), tensor.extents());
      }
    });
  }

  void apply_rate(double rate) {
    log_.edit([rate](State& state) {
      const auto found = state.variables.find(keras::kRateKey);
      if (found != state.variables.end()) found->second = make_scalar(found->second.dtype(), rate);
    });
  }

  // The log has gone back to earlier weights, but the rate is to stay as the caller last set it.
  void raise(std::optional<Finding> divergence) {
    if (!divergence) return;
    if (const std::optional<double> rate = learning_rate()) apply_rate(*rate);
    throw Error(std::move(*divergence));
  }

  train::Dataset read(const Samples& batch) {
    std::vector<std::string> names;
    for (const auto& [name, source] : batch.inputs) {
      if (!std::holds_alternative<Tensor>(source))
        fail(Code::kUsage, "a batch is made of arrays in memory, not of files");
      names.push_back(name);
    }
    if (question_ && names == names_)
      return read_next_batch(task_, options_, batch, question_, layouts_);
    train::Dataset dataset = read_dataset(task_, options_, batch);
    question_ = dataset.question;
    layouts_ = dataset.layouts;
    names_ = std::move(names);
    return dataset;
  }

  Form form_of(const train::Dataset& dataset) const {
    Form form{.class_weights = task_.class_weights};
    for (const train::Column* column : dataset.columns()) form.shapes.push_back(column->shape);
    return form;
  }

  // Of this batch and those that have been checked. Empty if it has what is not a finite number.
  std::optional<Range> range_of_labels(const train::Dataset& dataset) const {
    for (const train::Column* column : dataset.columns()) {
      if (column->dtype == DType::kFloat32 && column->array.dtype() >= DType::kComplex64)
        return std::nullopt;
    }
    Range range = checked_labels_;
    for (size_t i = 0; i < dataset.labels.size(); ++i) {
      const auto values = train::LabelValues::of(dataset.labels[i]);
      if (values.not_finite > 0) return std::nullopt;
      if (i == range.size()) range.emplace_back(values.lowest, values.highest);
      range[i] = {std::min(range[i].first, values.lowest),
                  std::max(range[i].second, values.highest)};
    }
    return range;
  }

  // Returns false if there is no step for this batch yet.
  bool bring_forward(const train::Dataset& dataset) {
    const auto known = std::ranges::find(steps_, form_of(dataset), &Compiled::form);
    if (known == steps_.end()) return false;
    steps_.splice(steps_.begin(), steps_, known);
    return true;
  }

  void compile_for(const train::Dataset& dataset) {
    train::StepShapes shapes = dataset.shapes_at(std::nullopt);
    const std::optional<int64_t> size = dataset.columns().front()->rows();
    if (!first_size_) first_size_ = size;
    if (size != first_size_ && size > 0) shapes.odd_size = size;
    train::StepGraph step = build_step(task_, shapes, pass_);
    // The check takes no more samples than a model declares.
    for (const Fault& fault : step.graph().faults()) {
      if (verdict_of({&fault.finding, 1}) != Verdict::kOk) throw Error(fault.finding);
    }
    if (!step.loss) fail(Code::kUnknownRank, "the shapes that the loss gets cannot be derived");
    std::erase_if(step.series, [](const train::Series& series) { return series.key.empty(); });
    if (steps_.size() == kStepsKept) {
      raise(log_.forget());
      steps_.pop_back();
    }
    steps_.push_front({form_of(dataset),
                       std::make_shared<train::CompiledStep>(std::move(step), state_, threads_)});
  }

  Figures run(const train::Dataset& dataset) {
    std::vector<Tensor> tensors;
    for (const train::Column* column : dataset.columns())
      tensors.push_back(column->array.cast(column->dtype));
    const std::shared_ptr<train::CompiledStep>& step = steps_.front().step;
    if (pass_ == train::Pass::kTrain) {
      raise(log_.take_step(step, tensors));
    } else {
      step->frame.run(tensors);
    }
    Figures figures;
    for (const train::Series& series : step->series) figures.push_back(series.figure(state_));
    return figures;
  }

  train::Pass pass_;
  std::optional<int64_t> first_size_;  // of a batch
  train::Task task_;
  ClassWeights usual_class_weights_;
  Options options_;
  ThreadPool threads_;
  State state_;
  train::StepLog log_{state_};
  std::shared_ptr<const diagnose::Question> question_;
  train::LabelLayouts layouts_;
  std::vector<std::string> names_;  // of the inputs that it was asked with
  Range checked_labels_;
  std::list<Compiled> steps_;  // the last used first
};

Stepper::Stepper(const Model& model, Purpose purpose, const Objective& objective,
                 const FitOptions& fit, Options options)
    : engine_(std::make_unique<Engine>(model, purpose, objective, fit, std::move(options))) {}

Stepper::~Stepper() = default;

Report Stepper::check(const Samples& samples, std::optional<int64_t> batch_size) const {
  return engine_->check(samples, batch_size);
}

Assessment Stepper::step(const Samples& batch, const std::map<int64_t, double>& class_weights) {
  return engine_->step(batch, class_weights);
}

void Stepper::begin_epoch() { engine_->begin_epoch(); }

void Stepper::reset_states() { engine_->reset_states(); }

void Stepper::finish() { engine_->finish(); }

std::optional<double> Stepper::learning_rate() const { return engine_->learning_rate(); }

void Stepper::set_learning_rate(double rate) { engine_->set_learning_rate(rate); }

Model Stepper::model() const { return engine_->model(); }

}  // namespace trueshape

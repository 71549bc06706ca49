#include "check/labels/check.h"

#include <ranges>

#include "check/analysis.h"
#include "check/labels/label_meanings.h"
#include "check/labels/label_shapes.h"
#include "check/labels/no_gradient.h"
#include "core/base/places.h"
#include "core/base/suggest.h"
#include "frontends/keras/traced/annotations.h"
#include "train/objective/crossentropy.h"

namespace trueshape::train {
namespace {

bool has_values(const Column& column) { return column.array || column.load; }

bool is_fine(const Finding& finding) { return verdict_of({&finding, 1}) == Verdict::kOk; }

std::optional<Finding> find_words(const Column& column) {
  if (!column.array ||
      (is_plain(column.array.dtype()) && column.array.dtype() != DType::kComplex64))
    return std::nullopt;
  const bool has_example = column.array.dtype() == DType::kString && column.array.size() > 0;
  return Finding{
      .code = Code::kInputDtype,
      .message = fmt::format(
          "a loss needs real numbers, but {} holds {}", column.source,
          has_example ? fmt::format("words such as `{:.40}`", *column.array.data<std::string>())
                      : name_of(column.array.dtype())),
      .at = "loss",
      .cause = column.source,
      .help =
          has_example ? "number the classes from 0: numpy.unique(y, return_inverse=True)[1]" : ""};
}

class Checker {
 public:
  Checker(const Task& task, const Dataset& dataset, Pass pass)
      : task_(task), dataset_(dataset), pass_(pass) {}

  Report run(std::optional<int64_t> batch_size) {
    const std::optional<ReportedDim> batch = choose_batch(batch_size);
    const bool inputs_fit = check_forward(batch);
    std::vector<std::string>& adjustments = report_.adjustments;
    adjustments = dataset_.adjustments;
    adjustments.insert(adjustments.end(), task_.adjustments.begin(), task_.adjustments.end());
    try {
      if (check_columns() && inputs_fit) check_step(dataset_.shapes_at(batch));
    } catch (const Error& error) {
      findings().insert(findings().end(), error.findings().begin(), error.findings().end());
    }
    checking::normalize_findings(findings());
    return std::move(report_);
  }

 private:
  std::vector<Finding>& findings() { return report_.findings; }

  // The columns whose sample count comes from the user, and not from the model's declared shape.
  std::vector<const Column*> counted_columns() const {
    std::vector<const Column*> columns = dataset_.columns();
    const auto& feeds = dataset_.bound_model->declared().options().feeds;
    const bool has_shapes =
        std::ranges::any_of(feeds, [](const Feed& feed) { return feed.shape.has_value(); });
    if (!has_shapes && !dataset_.inputs.empty() && !has_values(dataset_.inputs.front())) {
      columns.erase(columns.begin(), columns.begin() + std::ssize(dataset_.inputs));
    }
    std::erase_if(columns, [](const Column* column) { return !column->rows(); });
    return columns;
  }

  // The batch size to check at. It covers all the samples, so that findings show the files' shapes,
  // unless the model declares a smaller batch or a graph is given a smaller `batch_size`.
  std::optional<ReportedDim> choose_batch(std::optional<int64_t> batch_size) const {
    const std::vector<const Column*> counted = counted_columns();
    if (counted.empty()) {
      const std::vector<const Column*> all = dataset_.columns();
      const auto first = std::ranges::find_if(all, &Column::has_rows);
      return first == all.end() ? std::nullopt : std::optional((*first)->shape->front());
    }
    int64_t rows = *counted.front()->rows();
    for (const Column& input : dataset_.inputs) {
      if (has_values(input) && input.rows()) rows = std::min(rows, *input.rows());
    }
    if (dataset_.declared_batch()) return std::min(rows, *dataset_.declared_batch());
    return holds_layers(task_.model.format) ? rows : std::min(rows, batch_size.value_or(rows));
  }

  // Returns whether the data fits the inputs.
  bool check_forward(const std::optional<ReportedDim>& batch) {
    const checking::BoundModel& bound_model = *dataset_.bound_model;
    bool fits = true;
    if (dataset_.inputs.empty() || !has_values(dataset_.inputs.front())) {
      report_ = analyse(bound_model);
    } else {
      const bool decodes =
          std::ranges::any_of(dataset_.inputs, [](const Column& input) { return !input.array; });
      const int64_t size = batch ? std::get<int64_t>(*batch) : 0;
      std::vector<checking::InputData> data;
      data.reserve(dataset_.inputs.size());
      for (const Column& input : dataset_.inputs)
        data.push_back({first_rows(input, decodes ? dataset_.declared_batch().value_or(1) : size),
                        input.source});
      checking::Analysis analysis = analyse(bound_model, data);
      report_ = std::move(analysis.report);
      fits = analysis.program.has_value();
    }
    if (pass_ == Pass::kTrain) {
      std::erase_if(findings(),
                    [](const Finding& finding) { return finding.code == Code::kTrainingMode; });
    }
    return fits;
  }

  static Tensor first_rows(const Column& column, int64_t count) {
    if (!column.has_rows()) return column.array;
    if (column.array) return column.array.rows(0, std::min(count, *column.rows()));
    Extents extents = column.load(0).extents();
    extents.front() = count;
    return {column.dtype, extents};
  }

  // Returns whether the labels are numbers.
  bool check_columns() {
    const std::vector<const Column*> counted = counted_columns();
    const bool is_told = std::ranges::count(findings(), Code::kSampleCount, &Finding::code) > 0;
    for (const Column* column : counted) {
      if (is_told || (column->rows() == counted.front()->rows() && column->rows() != 0)) continue;
      const std::string message =
          column == counted.front()
              ? fmt::format("{} has no samples", column->source)
              : fmt::format("{} has {}, but {} has {}", counted.front()->source,
                            count_of(*counted.front()->rows(), "sample"), column->source,
                            *column->rows());
      findings().push_back(
          {.code = Code::kSampleCount,
           .message = message,
           .arguments = {{"expected", *counted.front()->rows()}, {"found", *column->rows()}}});
      set_at(findings().back(), Place::Kind::kLoss, "loss");
      blame_column(findings().back(), *column, 0);
      if (column == counted.front()) return false;
    }
    const size_t earlier = findings().size();
    for (const Column* column : dataset_.columns() | std::views::drop(dataset_.inputs.size())) {
      if (std::optional<Finding> words = find_words(*column))
        findings().push_back(std::move(*words));
    }
    return findings().size() == earlier;
  }

  void check_step(const StepShapes& shapes) {
    if (task_.compilation.loss.is_null() && !dataset_.targets.empty()) {
      ask_for_loss(shapes);
      return;
    }
    const bool had_no_errors = report_.verdict() == Verdict::kOk;
    const StepGraph step = build_step(task_, shapes, pass_);
    std::vector<Fault> faults = step.graph().faults();
    // The forward pass is already reported, so keep only its faults that are specific to training.
    std::erase_if(faults, [&, index = size_t{0}](const Fault& fault) mutable {
      const bool is_old = is_fine(fault.finding) && fault.finding.code != Code::kKerasVersion;
      return index++ < step.forward_faults && (is_old || !had_no_errors);
    });
    for (size_t target = 0; target < step.loss_terms.size(); ++target)
      check_training_target(shapes, step, target, faults);
    for (const Fault& fault : faults) add_other(step, fault);
    const bool is_whole = std::ranges::all_of(step.graph().faults(), is_fine, &Fault::finding);
    if (pass_ == Pass::kTrain && step.loss && is_whole) {
      std::ranges::move(explain_missing_gradients(step), std::back_inserter(findings()));
    }
  }

  // Checks one output's labels against its loss, and removes the fault it explains from `faults`.
  void check_training_target(const StepShapes& shapes, const StepGraph& step, size_t target,
                             std::vector<Fault>& faults) {
    const LossTerm& loss_term = step.loss_terms[target];
    if (!loss_term.loss || !keras::find_loss(*loss_term.loss) ||
        loss_term.pair.predictions.is_opaque() || loss_term.pair.labels.is_opaque() ||
        loss_term.pair.predictions.rank() == 0) {
      return;
    }
    const auto fault = std::ranges::find(faults, loss_term.origin, &Fault::origin);
    if (fault != faults.end() && fault->finding.code != Code::kLabelShape &&
        fault->finding.code != Code::kLossBroadcast)
      return;
    const LabelCheck label_check(task_, dataset_, shapes, step, target);
    check_class_names(label_check, dataset_.labels[target].named_classes);
    if (fault != faults.end()) {
      const Finding said = fault->finding;
      faults.erase(fault);
      add(explain_label_shape(label_check, said));
      if (said.severity == Severity::kError) return;
    }
    for (Finding& finding : find_label_value_errors(label_check)) add(std::move(finding));
  }

  // Names are numbered in sorted order, so a class that the data lacks shifts those after it.
  // Training only warns, since the new numbers are right for a model that has learnt no others.
  void check_class_names(const LabelCheck& label_check, int64_t names) {
    if (names == 0 || task_.has_new_head || label_check.form() == keras::LossRule::Labels::kGroups)
      return;
    const Dim units = label_check.predictions().rank() > 1 ? label_check.classes() : Dim(1);
    const int64_t classes = std::max<int64_t>(units.is_constant() ? units.value() : 1, 2);
    if (names >= classes) return;
    add(label_check.diagnosis(
        Code::kLabelRange, pass_ == Pass::kTrain ? Severity::kWarning : Severity::kError,
        fmt::format("{} names {} of the {} classes of `{}`, so their numbers may be wrong",
                    label_check.source(), names, classes, label_check.output_name()),
        {}));
    findings().back().help = "add samples of the other classes, or give the labels as numbers";
  }

  void add(Finding finding) {
    // The forward pass may have reported the same constant output, but without a repair.
    std::erase_if(findings(), [&](const Finding& earlier) {
      return earlier.code == Code::kConstantOutput && earlier.code == finding.code &&
             earlier.cause == finding.cause;
    });
    findings().push_back(std::move(finding));
  }

  void add_other(const StepGraph& step, const Fault& fault) {
    Finding finding = fault.finding;
    const std::string& role = step.graph().origins()[fault.origin].op;
    if (role == "metric" && finding.code == Code::kLossBroadcast) return;
    if ((role == "metric" || role == "loss") && finding.code == Code::kShapeMismatch)
      finding.code = Code::kLabelShape;
    if (role == "metric" && finding.code == Code::kLabelShape)
      finding.suggestions = {
          suggest("choose others with {}", action::SetOption{OptionId::kMetrics})};
    if (role == "loss" && finding.code == Code::kUnsupportedOp) {
      finding.suggestions = {suggest("choose another with {}", action::SetOption{OptionId::kLoss})};
      if (!keras::has_python_parts(task_.compilation.loss)) {
        finding.suggestions.push_back(suggest("hand over its Python code with {}",
                                              action::SetOption{OptionId::kCustomObjects}));
      }
    }
    if (std::ranges::count(findings(), finding.message, &Finding::message) == 0)
      findings().push_back(std::move(finding));
  }

  void ask_for_loss(const StepShapes& shapes) {
    Finding finding = about_option(
        OptionId::kLoss,
        {.code = Code::kUsage,
         .message = "the model was saved without a loss, so it has to be given one",
         .suggestions = {suggest("name one with {}", action::SetOption{OptionId::kLoss})}});
    Task trial = task_;
    choose_loss(trial, "mean_squared_error");
    const StepGraph step = build_step(trial, shapes, Pass::kEvaluate);
    const LossTerm& first = step.loss_terms.front();
    if (step.loss_terms.size() == 1 && first.loss && !first.pair.predictions.is_opaque() &&
        !first.pair.labels.is_opaque()) {
      const LabelCheck label_check(trial, dataset_, shapes, step, 0);
      const keras::OutputActivation output_activation =
          keras::output_activation_of(label_check.predictions());
      const char* usual =
          output_activation == keras::OutputActivation::kSoftmax   ? "categorical_crossentropy"
          : output_activation == keras::OutputActivation::kSigmoid ? "binary_crossentropy"
                                                                   : "mean_squared_error";
      for (const char* loss : {usual, "sparse_categorical_crossentropy"}) {
        const Action repair = label_check.another_loss(loss);
        if (!label_check.is_fixed_by({repair})) continue;
        // The suggestion is not marked certain, since a loss that fits may not be the intended one.
        finding.suggestions = {suggest("{}", repair)};
        break;
      }
    }
    findings().push_back(std::move(finding));
  }

  const Task& task_;
  const Dataset& dataset_;
  Pass pass_;
  Report report_;
};

}  // namespace

Report check(const Task& task, const Dataset& dataset, Pass pass,
             std::optional<int64_t> batch_size) {
  return Checker(task, dataset, pass).run(batch_size);
}

}  // namespace trueshape::train

#include "check/labels/label_check.h"

#include <ranges>

#include "check/trace.h"
#include "core/base/places.h"
#include "frontends/keras/edits.h"
#include "frontends/keras/layer_definition.h"

namespace trueshape::train {
namespace {

using Form = keras::LossRule::Labels;

// How many of the last layers a trace shows if it does not contain the blamed layer.
constexpr ptrdiff_t kLayersTraced = 4;

std::optional<double> ignored_class(const keras::Spec& loss) {
  const Json& ignored = loss.config()["ignore_class"];
  return ignored.is_number() ? std::optional(ignored.as_number()) : std::nullopt;
}

bool takes_class_numbers(Form form) {
  return form == Form::kClassNumbers || form == Form::kClassSequence;
}

const Dim& classes_in(const LossTerm& loss_term) {
  const Json& axis = loss_term.loss->config()["axis"];
  return loss_term.pair.predictions.dim(axis.is_integer() ? axis.as_integer() : -1);
}

// Empty if the ranks differ, since then no one axis is at fault.
std::optional<int> first_unequal_axis(const Shape& a, const Shape& b) {
  const auto unequal = std::ranges::mismatch(a, b).in1;
  if (a.size() != b.size() || unequal == a.end()) return std::nullopt;
  return unequal - a.begin();
}

}  // namespace

void blame_column(Finding& finding, const Column& column, std::optional<int> axis) {
  if (column.source == kSourceOfLabelShape) {
    set_cause(finding, Place::Kind::kOption, name_of(OptionId::kLabelShapes), {}, axis);
  } else {
    set_cause(finding, Place::Kind::kData, column.source, {}, axis);
  }
}

bool shapes_agree(const StepGraph& step, size_t target) {
  return std::ranges::count(step.graph().faults(), step.loss_terms[target].origin,
                            &Fault::origin) == 0;
}

LabelCheck::LabelCheck(const Task& task, const Dataset& dataset, const StepShapes& shapes,
                       const StepGraph& step, size_t target)
    : task_(task),
      dataset_(dataset),
      shapes_(shapes),
      step_(step),
      target_(target),
      values_(LabelValues::of(dataset.labels[target], ignored_class(loss()))) {}

const keras::Layer* LabelCheck::model() const {
  if (!task_.model.as<keras::Document>() || !shapes_.inputs.outputs.empty()) return nullptr;
  if (!architecture_)
    architecture_ = std::make_unique<keras::Architecture>(*task_.model.as<keras::Document>());
  return &architecture_->model();
}

const std::string& LabelCheck::output_name() const {
  return step_.forward.program.outputs()[loss_term().target.output].name;
}

const Dim& LabelCheck::classes() const { return classes_in(loss_term()); }

std::vector<const keras::Layer*> LabelCheck::layers_behind_output() const {
  if (!model()) return {};
  return keras::layers_behind_output(*model(), loss_term().target.output);
}

const keras::Layer* LabelCheck::head() const {
  return model() ? keras::find_head(*model(), loss_term().target.output) : nullptr;
}

bool LabelCheck::has_fixed_samples() const {
  return std::ranges::all_of(dataset_.bound_model->declared().inputs(), [](const Input& input) {
    const std::optional<Extents>& shape = input.declared.shape;
    return shape && std::ranges::count(*shape | std::views::drop(1), -1) == 0;
  });
}

Action LabelCheck::another_loss(const Json& loss) const {
  Json all = loss;
  if (const size_t outputs = step_.forward.program.outputs().size(); outputs > 1) {
    Json::Array list(outputs);
    for (const LossTerm& other : step_.loss_terms) list[other.target.output] = other.target.loss;
    list[loss_term().target.output] = loss;
    all = list;
  }
  return action::UseLoss{all.dump()};
}

Action LabelCheck::loss_with(std::string_view key, const Json& value) const {
  // A Keras loss class has the name of its function, in CamelCase.
  std::string class_name;
  for (bool starts_word = true; const char letter : keras::find_loss(loss())->name) {
    if (letter != '_') class_name += starts_word ? static_cast<char>(std::toupper(letter)) : letter;
    starts_word = letter == '_';
  }
  Json config = loss().is_instance() ? loss_term().target.loss["config"] : Json();
  config.member(key) = value;
  for (const char* spare : {"name", "fn"}) config.erase(spare);
  return another_loss(Json::Object{{"class_name", class_name}, {"config", config}});
}

Repairs LabelCheck::resized_head(int64_t units) const {
  constexpr int64_t kMostUnits = 10'000'000;
  const keras::Layer* layer = head();
  if (!layer || units < 1 || units > kMostUnits) return {};
  return {action::ResizeOutput{.layer = layer->name,
                               .setting = std::string(definition_of(*layer).axes.width_setting),
                               .size = units,
                               .output = loss_term().target.output,
                               .is_only_output = step_.forward.program.outputs().size() == 1}};
}

bool LabelCheck::is_fixed_by(const Repairs& repairs) const {
  if (repairs.empty()) return false;
  try {
    const StepGraph step = build_step(with_repairs(task_, repairs), shapes_, Pass::kEvaluate);
    const LossTerm& judged = step.loss_terms.at(target_);
    if (step.forward_faults > step_.forward_faults || !judged.loss || !shapes_agree(step, target_))
      return false;
    if (!takes_class_numbers(keras::find_loss(*judged.loss)->labels)) return true;
    const Dim& count = classes_in(judged);
    const LabelValues values =
        LabelValues::of(dataset_.labels[target_], ignored_class(*judged.loss));
    return !count.is_constant() || (values.are_whole && values.lie_within(0, count.value() - 1));
  } catch (const Error&) {
    return false;
  }
}

std::string LabelCheck::describe_labels() const {
  const Tensor& array = dataset_.labels[target_].array;
  if (!array || !values_.are_known) return "labels";
  return fmt::format("{}, values {:g}..{:g}", array.dtype(), values_.lowest, values_.highest);
}

std::optional<Shape> LabelCheck::wanted_shape() const {
  if (form() == Form::kClassSequence) return std::nullopt;
  Shape wanted = predictions().shape();
  if (form() == Form::kClassNumbers || form() == Form::kGroups) {
    wanted.erase(wanted.begin() + (&classes() - predictions().shape().data()));
  }
  return wanted;
}

Finding LabelCheck::diagnosis(Code code, Severity severity, std::string message,
                              const Repairs& repairs) const {
  const std::optional<Shape> wanted = wanted_shape();
  Finding finding{.code = code,
                  .severity = severity,
                  .message = std::move(message),
                  .arguments = {{"loss", loss().name()},
                                {"output", output_name()},
                                {"predictions", reported(predictions().shape())},
                                {"expected", reported(wanted)},
                                {"found", reported(label_shape())}}};
  if (!repairs.empty()) finding.suggestions = {suggest_repairs(repairs)};
  std::vector<TraceStep>& trace = finding.trace;
  trace = checking::trace_to(step_.forward.program.outputs()[loss_term().target.output].value);

  const std::optional<int> axis =
      wanted ? first_unequal_axis(*wanted, label_shape()) : std::nullopt;
  set_at(finding, Place::Kind::kLoss, loss().name(), {}, axis);
  // The trace shows only the model's output, unless an earlier layer is to blame.
  ptrdiff_t kept = 1;
  if (const std::string* layer = repairs.empty() ? nullptr : layer_changed_by(repairs.front())) {
    checking::blame_layer(finding, step_.graph(), *layer);
    finding.places.push_back({.kind = Place::Kind::kData, .name = source(), .axis = axis});
    const auto blamed = std::ranges::find(trace, *layer, &TraceStep::name);
    if (!std::holds_alternative<action::ResizeOutput>(repairs.front()))
      kept = blamed == trace.end() ? kLayersTraced : trace.end() - blamed + 1;
  } else {
    blame_column(finding, dataset_.labels[target_], axis);
  }
  trace.erase(trace.begin(), trace.end() - std::min(kept, std::ssize(trace)));
  if (wanted)
    trace.push_back({"loss", fmt::format("{}, needs labels", loss().name()), reported(wanted)});
  trace.push_back({source(), describe_labels(), reported(label_shape())});
  return finding;
}

}  // namespace trueshape::train

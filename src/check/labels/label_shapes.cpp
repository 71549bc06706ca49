#include "check/labels/label_shapes.h"

#include "frontends/keras/layer_definition.h"
#include "frontends/keras/layers/new_layer.h"
#include "train/objective/crossentropy.h"

namespace trueshape::train {
namespace {

using Form = keras::LossRule::Labels;

// Testing a hypothesis costs one lowering of the model, so their number is limited.
constexpr size_t kMostSuspects = 24;

// A possible cause, and the changes that would remove it.
struct Hypothesis {
  std::string message;
  Repairs repairs;
};
using Hypotheses = std::vector<Hypothesis>;

std::string shown(const Shape& shape) { return to_string(reported(shape)); }

// Switches to the named loss. It is given as a plain name unless `from_logits` has to be kept.
Action loss_called(const LabelCheck& label_check, std::string_view function,
                   std::string_view class_name) {
  if (label_check.loss().config()["from_logits"] != Json(true))
    return label_check.another_loss(function);
  return label_check.another_loss(
      Json::Object{{"class_name", class_name}, {"config", Json::Object{{"from_logits", true}}}});
}

// Suspects that the labels suit a related loss, such as the sparse form of the crossentropy.
std::optional<Hypothesis> suspect_loss(const LabelCheck& label_check) {
  const LabelValues& values = label_check.values();
  const std::string& source = label_check.source();
  if (label_check.form() == Form::kClassNumbers && values.lie_within(0, 1) &&
      (values.are_one_hot || !values.are_known)) {
    return Hypothesis{
        fmt::format("the loss wants class numbers, but {} holds one-hot rows of {}", source,
                    label_check.label_shape().back()),
        {loss_called(label_check, "categorical_crossentropy", "CategoricalCrossentropy")}};
  }
  const bool is_softmax =
      keras::output_activation_of(label_check.predictions()) == keras::OutputActivation::kSoftmax;
  const bool has_many_classes = label_check.form() == Form::kYesOrNo && values.highest > 1;
  const Shape& shape = label_check.label_shape();
  const bool are_narrow = std::ssize(shape) < label_check.predictions().rank() || shape.back() == 1;
  const bool are_numbers = are_narrow && values.are_whole && !values.are_one_hot;
  if (label_check.form() > Form::kYesOrNo || !are_numbers) return std::nullopt;
  if (label_check.form() != Form::kOneHot && !is_softmax && !has_many_classes) return std::nullopt;
  return Hypothesis{
      label_check.form() == Form::kOneHot
          ? fmt::format("the loss wants one-hot labels, but {} holds class numbers", source)
          : fmt::format("the loss wants a label for each of {} units, but {} holds class numbers",
                        label_check.classes(), source),
      {loss_called(label_check, "sparse_categorical_crossentropy",
                   "SparseCategoricalCrossentropy")}};
}

Action setting(const keras::Layer& layer, std::string key, const Json& value) {
  return action::ChangeSetting{layer.name, std::move(key), value.dump()};
}

// A setting of the layer or, for a wrapper, of the layer that it wraps.
const Json& setting_of(const keras::Layer& layer, std::string_view key) {
  return layer.config.contains("layer") ? layer.config["layer"]["config"][key] : layer.config[key];
}

void suspect_sequences(const LabelCheck& label_check, Hypotheses& hypotheses) {
  for (const keras::Layer* layer : label_check.layers_behind_output()) {
    const Json& returns = setting_of(*layer, "return_sequences");
    if (!returns.is_bool()) continue;
    const std::string message =
        returns.as_bool()
            ? "`{}` returns every step, so the model predicts {}, but {} is {}, with no steps"
            : "`{}` returns only its last step, so the model predicts {}, but {} is {}, with "
              "labels for each step";
    hypotheses.push_back(
        {fmt::format(fmt::runtime(message), layer->name, shown(label_check.predictions().shape()),
                     label_check.source(), shown(label_check.label_shape())),
         {setting(*layer, "return_sequences", !returns.as_bool())}});
    return;
  }
}

// Suspects a missing Flatten or pooling layer, since Dense changes only the last axis.
void suspect_unflattened(const LabelCheck& label_check, Hypotheses& hypotheses) {
  const auto& origins = label_check.predictions().graph().origins();
  const Origin* first = nullptr;
  for (const keras::Layer* layer : label_check.layers_behind_output()) {
    const auto origin = std::ranges::find(origins, layer->name, &Origin::name);
    if (origin == origins.end() || origin->inputs.size() != 1 || origin->inputs[0].is_opaque())
      break;
    if (origin->inputs[0].rank() != label_check.predictions().rank() || !layer->sublayers.empty())
      break;
    if (definition_of(*layer).axes.maps_last_axis) {
      first = &*origin;
    } else if (origin->outputs.empty() ||
               origin->inputs[0].shape() != origin->outputs[0].type().shape) {
      break;
    }
  }
  if (!first || first->inputs[0].rank() < 3) return;
  const Shape& given = first->inputs[0].shape();
  const std::string message = fmt::format(
      "`{}` is given {} and Dense changes only the last axis, so the model predicts {}, but {} is "
      "{}",
      first->name, shown(given), shown(label_check.predictions().shape()), label_check.source(),
      shown(label_check.label_shape()));
  const auto inserting = [&](const std::string& class_name, const Dim& features) {
    if (!features.is_constant()) return;
    hypotheses.push_back(
        {message, {action::InsertLayer{class_name, first->name, features.value()}}});
  };
  // Flatten would restrict a model with free sizes to the sizes of this data.
  if (label_check.has_fixed_samples())
    inserting(keras::new_layer::flatten().class_name, product(std::span(given).subspan(1)));
  inserting(keras::new_layer::global_average_pooling(given.size() - 2).class_name, given.back());
}

void suspect_head(const LabelCheck& label_check, Hypotheses& hypotheses) {
  const Shape& labels = label_check.label_shape();
  const Dim width = std::ssize(labels) == label_check.predictions().rank() ? labels.back() : 1;
  if (!label_check.head() || !width.is_constant() || label_check.form() > Form::kYesOrNo) return;
  if (!label_check.classes().is_constant()) return;
  hypotheses.push_back(
      {fmt::format("`{}` gives {} where {} has {}", label_check.head()->name,
                   count_of(label_check.classes().value(), "number"), label_check.source(), width),
       label_check.resized_head(width.value())});
}

void suspect_padding(const LabelCheck& label_check, Hypotheses& hypotheses) {
  if (label_check.predictions().rank() < 3) return;
  const auto sizes = [&](std::string_view subject) {
    return fmt::format("{}, so the model predicts {}, but {} is {}", subject,
                       shown(label_check.predictions().shape()), label_check.source(),
                       shown(label_check.label_shape()));
  };
  Repairs all;
  for (const keras::Layer* layer : label_check.layers_behind_output()) {
    const bool is_valid = layer->config["padding"] == Json("valid");
    if (!is_valid && layer->config["padding"] != Json("same")) continue;
    const Action repair = setting(*layer, "padding", is_valid ? "same" : "valid");
    if (is_valid) all.push_back(repair);
    if (hypotheses.size() >= kMostSuspects) continue;
    hypotheses.push_back(
        {sizes(fmt::format("`{}` {}", layer->name, is_valid ? "does not pad" : "pads")), {repair}});
  }
  if (all.size() > 1)
    hypotheses.push_back({sizes(fmt::format("{} layers do not pad", all.size())), all});
}

Hypotheses suspect_model(const LabelCheck& label_check) {
  Hypotheses hypotheses;
  suspect_sequences(label_check, hypotheses);
  suspect_unflattened(label_check, hypotheses);
  suspect_head(label_check, hypotheses);
  suspect_padding(label_check, hypotheses);
  return hypotheses;
}

// The first hypothesis whose repairs remove the fault. It tries the loss, the model, then both.
std::optional<Hypothesis> find_cause(const LabelCheck& label_check) {
  std::optional<Hypothesis> loss = suspect_loss(label_check);
  if (loss && label_check.is_fixed_by(loss->repairs)) return loss;
  Hypotheses hypotheses = suspect_model(label_check);
  // If a one-hot loss is given class numbers, the labels' width says nothing about the head's.
  if (loss && label_check.form() == Form::kOneHot) {
    std::erase_if(hypotheses, [](const Hypothesis& one) {
      return !one.repairs.empty() && std::holds_alternative<action::ResizeOutput>(one.repairs[0]);
    });
  }
  for (const Hypothesis& hypothesis : hypotheses) {
    if (label_check.is_fixed_by(hypothesis.repairs)) return hypothesis;
  }
  if (!loss) return std::nullopt;
  if (label_check.values().are_known) {
    const bool are_rows = label_check.form() == Form::kClassNumbers;
    const double classes =
        are_rows ? label_check.label_shape().back().value() : label_check.values().highest + 1;
    hypotheses.push_back(
        {loss->message, label_check.resized_head(static_cast<int64_t>(std::min(classes, 1e9)))});
  }
  for (Hypothesis& hypothesis : hypotheses) {
    if (hypothesis.repairs.empty()) continue;
    hypothesis.repairs.push_back(loss->repairs.front());
    if (label_check.is_fixed_by(hypothesis.repairs)) return hypothesis;
  }
  return std::nullopt;
}

}  // namespace

Finding explain_label_shape(const LabelCheck& label_check, const Finding& fault) {
  const bool is_plain = label_check.predictions().rank() > 0 && !label_check.label_shape().empty();
  const Hypothesis cause =
      (is_plain ? find_cause(label_check) : std::nullopt)
          .value_or(Hypothesis{
              fmt::format("`{}` predicts {}, which the loss cannot compare with the {} of {}",
                          label_check.output_name(), shown(label_check.predictions().shape()),
                          shown(label_check.label_shape()), label_check.source())});
  if (fault.code != Code::kLossBroadcast) {
    return label_check.diagnosis(Code::kLabelShape, Severity::kError, cause.message, cause.repairs);
  }
  std::string message = fmt::format(
      "the loss runs, but only by broadcasting: it compares predictions {} with labels {}",
      shown(label_check.predictions().shape()), shown(label_check.label_shape()));
  if (!cause.repairs.empty()) message += "; " + cause.message;
  return label_check.diagnosis(fault.code, fault.severity, message, cause.repairs);
}

}  // namespace trueshape::train

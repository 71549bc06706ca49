#include "check/labels/label_shapes.h"

#include "frontends/keras/layer_definition.h"
#include "frontends/keras/layers/new_layer.h"
#include "train/objective/entropies.h"

namespace trueshape::train {
namespace {

using Form = keras::LossRule::Labels;

// Each suspect costs a lowering of the model.
constexpr size_t kMostSuspects = 24;

// A possible cause, and the changes that would remove it.
struct Suspicion {
  std::string message;
  Repairs repairs;
};
using Suspicions = std::vector<Suspicion>;

std::string shown(const Shape& shape) { return to_string(reported(shape)); }

// A plain name, unless `from_logits` has to be kept.
Action loss_called(const Dispute& dispute, std::string_view function, std::string_view class_name) {
  if (dispute.loss().config()["from_logits"] != Json(true)) return dispute.another_loss(function);
  return dispute.another_loss(
      Json::Object{{"class_name", class_name}, {"config", Json::Object{{"from_logits", true}}}});
}

// The labels are in the form that a sibling of the loss takes.
std::optional<Suspicion> suspect_loss(const Dispute& dispute) {
  const LabelValues& values = dispute.values();
  const std::string& source = dispute.source();
  if (dispute.form() == Form::kClassNumbers && values.lie_within(0, 1) &&
      (values.are_one_hot || !values.are_known)) {
    return Suspicion{fmt::format("the loss wants class numbers, but {} holds one-hot rows of {}",
                                 source, dispute.label_shape().back()),
                     {loss_called(dispute, "categorical_crossentropy", "CategoricalCrossentropy")}};
  }
  const bool is_softmax = keras::squashing_of(dispute.predictions()) == keras::Squashing::kSoftmax;
  const bool has_many_classes = dispute.form() == Form::kYesOrNo && values.highest > 1;
  const Shape& shape = dispute.label_shape();
  const bool are_narrow = std::ssize(shape) < dispute.predictions().rank() || shape.back() == 1;
  const bool are_numbers = are_narrow && values.are_whole && !values.are_one_hot;
  if (dispute.form() > Form::kYesOrNo || !are_numbers) return std::nullopt;
  if (dispute.form() != Form::kOneHot && !is_softmax && !has_many_classes) return std::nullopt;
  return Suspicion{
      dispute.form() == Form::kOneHot
          ? fmt::format("the loss wants one-hot labels, but {} holds class numbers", source)
          : fmt::format("the loss wants a label for each of {} units, but {} holds class numbers",
                        dispute.classes(), source),
      {loss_called(dispute, "sparse_categorical_crossentropy", "SparseCategoricalCrossentropy")}};
}

Action setting(const keras::Layer& layer, std::string key, const Json& value) {
  return action::ChangeSetting{layer.name, std::move(key), value.dump()};
}

// Of the layer itself, or of the one that it wraps.
const Json& setting_of(const keras::Layer& layer, std::string_view key) {
  return layer.config.contains("layer") ? layer.config["layer"]["config"][key] : layer.config[key];
}

void suspect_sequences(const Dispute& dispute, Suspicions& suspicions) {
  for (const keras::Layer* layer : dispute.way_back()) {
    const Json& returns = setting_of(*layer, "return_sequences");
    if (!returns.is_bool()) continue;
    const std::string message =
        returns.as_bool()
            ? "`{}` returns every step, so the model predicts {}, but {} is {}, with no steps"
            : "`{}` returns only its last step, so the model predicts {}, but {} is {}, with "
              "labels for each step";
    suspicions.push_back(
        {fmt::format(fmt::runtime(message), layer->name, shown(dispute.predictions().shape()),
                     dispute.source(), shown(dispute.label_shape())),
         {setting(*layer, "return_sequences", !returns.as_bool())}});
    return;
  }
}

// Dense works along the last axis and lets all the others through.
void suspect_unflattened(const Dispute& dispute, Suspicions& suspicions) {
  const auto& origins = dispute.predictions().graph().origins();
  const Origin* first = nullptr;
  for (const keras::Layer* layer : dispute.way_back()) {
    const auto origin = std::ranges::find(origins, layer->name, &Origin::name);
    if (origin == origins.end() || origin->inputs.size() != 1 || origin->inputs[0].is_opaque())
      break;
    if (origin->inputs[0].rank() != dispute.predictions().rank() || !layer->sublayers.empty())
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
      first->name, shown(given), shown(dispute.predictions().shape()), dispute.source(),
      shown(dispute.label_shape()));
  const auto inserting = [&](const std::string& class_name, const Dim& features) {
    if (!features.is_constant()) return;
    suspicions.push_back(
        {message, {action::InsertLayer{class_name, first->name, features.value()}}});
  };
  // Flatten would tie a model with free sizes to those of this data.
  if (dispute.has_fixed_samples())
    inserting(keras::new_layer::flatten().class_name, product(std::span(given).subspan(1)));
  inserting(keras::new_layer::global_average_pooling(given.size() - 2).class_name, given.back());
}

void suspect_head(const Dispute& dispute, Suspicions& suspicions) {
  const Shape& labels = dispute.label_shape();
  const Dim width = std::ssize(labels) == dispute.predictions().rank() ? labels.back() : 1;
  if (!dispute.head() || !width.is_constant() || dispute.form() > Form::kYesOrNo) return;
  if (!dispute.classes().is_constant()) return;
  suspicions.push_back(
      {fmt::format("`{}` gives {} where {} has {}", dispute.head()->name,
                   count_of(dispute.classes().value(), "number"), dispute.source(), width),
       dispute.resized_head(width.value())});
}

void suspect_padding(const Dispute& dispute, Suspicions& suspicions) {
  if (dispute.predictions().rank() < 3) return;
  const auto sizes = [&](std::string_view subject) {
    return fmt::format("{}, so the model predicts {}, but {} is {}", subject,
                       shown(dispute.predictions().shape()), dispute.source(),
                       shown(dispute.label_shape()));
  };
  Repairs all;
  for (const keras::Layer* layer : dispute.way_back()) {
    const bool is_valid = layer->config["padding"] == Json("valid");
    if (!is_valid && layer->config["padding"] != Json("same")) continue;
    const Action repair = setting(*layer, "padding", is_valid ? "same" : "valid");
    if (is_valid) all.push_back(repair);
    if (suspicions.size() >= kMostSuspects) continue;
    suspicions.push_back(
        {sizes(fmt::format("`{}` {}", layer->name, is_valid ? "does not pad" : "pads")), {repair}});
  }
  if (all.size() > 1)
    suspicions.push_back({sizes(fmt::format("{} layers do not pad", all.size())), all});
}

Suspicions suspect_model(const Dispute& dispute) {
  Suspicions suspicions;
  suspect_sequences(dispute, suspicions);
  suspect_unflattened(dispute, suspicions);
  suspect_head(dispute, suspicions);
  suspect_padding(dispute, suspicions);
  return suspicions;
}

// The first cause whose removal cures the fault: the loss, the model, or both.
std::optional<Suspicion> find_cause(const Dispute& dispute) {
  std::optional<Suspicion> loss = suspect_loss(dispute);
  if (loss && dispute.is_cured_by(loss->repairs)) return loss;
  Suspicions suspicions = suspect_model(dispute);
  // Class numbers for a one-hot loss say nothing of how wide the head should be.
  if (loss && dispute.form() == Form::kOneHot) {
    std::erase_if(suspicions, [](const Suspicion& one) {
      return !one.repairs.empty() && std::holds_alternative<action::ResizeOutput>(one.repairs[0]);
    });
  }
  for (const Suspicion& suspicion : suspicions) {
    if (dispute.is_cured_by(suspicion.repairs)) return suspicion;
  }
  if (!loss) return std::nullopt;
  if (dispute.values().are_known) {
    const bool are_rows = dispute.form() == Form::kClassNumbers;
    const double classes =
        are_rows ? dispute.label_shape().back().value() : dispute.values().highest + 1;
    suspicions.push_back(
        {loss->message, dispute.resized_head(static_cast<int64_t>(std::min(classes, 1e9)))});
  }
  for (Suspicion& suspicion : suspicions) {
    if (suspicion.repairs.empty()) continue;
    suspicion.repairs.push_back(loss->repairs.front());
    if (dispute.is_cured_by(suspicion.repairs)) return suspicion;
  }
  return std::nullopt;
}

}  // namespace

Finding explain_label_shape(const Dispute& dispute, const Finding& fault) {
  const bool is_plain = dispute.predictions().rank() > 0 && !dispute.label_shape().empty();
  const Suspicion cause =
      (is_plain ? find_cause(dispute) : std::nullopt)
          .value_or(Suspicion{
              fmt::format("`{}` predicts {}, which the loss cannot compare with the {} of {}",
                          dispute.output_name(), shown(dispute.predictions().shape()),
                          shown(dispute.label_shape()), dispute.source())});
  if (fault.code != Code::kLossBroadcast) {
    return dispute.diagnosis(Code::kLabelShape, Severity::kError, cause.message, cause.repairs);
  }
  std::string message = fmt::format(
      "the loss runs, but only by broadcasting: it compares predictions {} with labels {}",
      shown(dispute.predictions().shape()), shown(dispute.label_shape()));
  if (!cause.repairs.empty()) message += "; " + cause.message;
  return dispute.diagnosis(fault.code, fault.severity, message, cause.repairs);
}

}  // namespace trueshape::train

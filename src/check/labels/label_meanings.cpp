#include "check/labels/label_meanings.h"

#include <cmath>

#include "core/base/places.h"
#include "core/base/suggest.h"
#include "train/objective/entropies.h"

namespace trueshape::train {
namespace {

using Form = keras::LossRule::Labels;
using keras::Squashing;
using Found = std::optional<Finding>;

Repairs first_cure(const Dispute& dispute, const std::vector<Repairs>& candidates) {
  const auto found = std::ranges::find_if(
      candidates, [&](const Repairs& one) { return dispute.is_cured_by(one); });
  return found == candidates.end() ? Repairs() : *found;
}

Found find_not_finite(const Dispute& dispute) {
  if (dispute.values().not_finite == 0) return std::nullopt;
  Finding found = dispute.diagnosis(
      Code::kLabelRange, Severity::kError,
      fmt::format("{} holds {}, so the loss would not be finite", dispute.source(),
                  count_of(dispute.values().not_finite, "NaN or infinite value")),
      {});
  found.help = "remove those samples, or fill in their labels";
  return found;
}

Found find_stray_class(const Dispute& dispute) {
  if (dispute.form() != Form::kClassNumbers && dispute.form() != Form::kClassSequence)
    return std::nullopt;
  const LabelValues& values = dispute.values();
  if (!dispute.classes().is_constant()) return std::nullopt;
  const int64_t classes = dispute.classes().value();
  // Keras drops a fraction.
  const double lowest = std::trunc(values.lowest);
  const double highest = std::trunc(values.highest);
  if (lowest >= 0 && highest < static_cast<double>(classes)) {
    if (values.are_whole) return std::nullopt;
    return dispute.diagnosis(
        Code::kLabelRange, Severity::kWarning,
        fmt::format("the loss wants class numbers, and drops the fractions in {}",
                    dispute.source()),
        {});
  }
  std::vector<Repairs> candidates;
  if (lowest < 0)
    candidates.push_back(
        {dispute.loss_with("ignore_class", static_cast<int64_t>(std::max(lowest, -1e9)))});
  if (classes == 1 && values.lie_within(0, 1))
    candidates.push_back({dispute.another_loss("binary_crossentropy")});
  const bool starts_at_one = lowest == 1 && highest == static_cast<double>(classes);
  if (!starts_at_one)
    candidates.push_back(
        dispute.resized_head(static_cast<int64_t>(std::clamp(highest + 1, 0.0, 1e9))));
  Finding found = dispute.diagnosis(
      Code::kLabelRange, Severity::kError,
      fmt::format("{} holds the class {:.0f}, but `{}` has {}, for the classes 0 to {}",
                  dispute.source(), lowest < 0 ? lowest : highest,
                  dispute.head() ? dispute.head()->name : dispute.output_name(),
                  count_of(classes, "unit"), classes - 1),
      first_cure(dispute, candidates));
  if (starts_at_one) {
    found.suggestions.insert(found.suggestions.begin(),
                             suggest("the labels start at 1: subtract 1 from them"));
  }
  found.arguments.insert(found.arguments.end(),
                         {{"lowest", lowest}, {"highest", highest}, {"classes", classes}});
  return found;
}

// Keras takes these, so they must train.
Found find_odd_probabilities(const Dispute& dispute) {
  const LabelValues& values = dispute.values();
  if ((dispute.form() != Form::kOneHot && dispute.form() != Form::kYesOrNo) ||
      values.lie_within(0, 1))
    return std::nullopt;
  return dispute.diagnosis(
      Code::kLabelRange, Severity::kWarning,
      fmt::format("the loss wants labels from 0 to 1, but {} holds {:g}", dispute.source(),
                  values.highest > 1 ? values.highest : values.lowest),
      {});
}

const Origin& last_layer(const Dispute& dispute) {
  return dispute.predictions().graph().origins()[dispute.predictions().node().origin];
}

Finding about_last_layer(const Dispute& dispute, Code code, Severity severity,
                         std::string_view complaint, const std::vector<Repairs>& candidates) {
  const std::string& name = last_layer(dispute).name;
  Finding found = dispute.diagnosis(code, severity, fmt::format("`{}` {}", name, complaint),
                                    first_cure(dispute, candidates));
  set_cause(found, Place::Kind::kLayer, name, last_layer(dispute).op);
  return found;
}

Repairs activation(const Dispute& dispute, std::string_view function) {
  const std::vector<const keras::Layer*> way = dispute.way_back();
  if (way.empty() || way.front()->name != last_layer(dispute).name ||
      !way.front()->config.contains("activation"))
    return {};
  return {action::ChangeSetting{way.front()->name, "activation", Json(function).dump()}};
}

Found find_single_class(const Dispute& dispute) {
  const bool is_softmax = keras::squashing_of(dispute.predictions()) == Squashing::kSoftmax;
  const bool compares_classes = dispute.form() == Form::kOneHot;
  if (dispute.classes() != 1 || (!is_softmax && !compares_classes)) return std::nullopt;
  Repairs repairs = is_softmax ? activation(dispute, "sigmoid") : Repairs();
  const bool is_curable = !is_softmax || !repairs.empty();
  if (is_curable && (compares_classes || dispute.form() == Form::kClassNumbers)) {
    repairs.push_back(dispute.another_loss("binary_crossentropy"));
  }
  if (is_softmax) {
    return about_last_layer(dispute, Code::kConstantOutput, Severity::kError,
                            "takes a softmax over one unit, which is always 1", {repairs});
  }
  return about_last_layer(
      dispute, Code::kLossSetting, Severity::kError,
      "has one unit, and a loss that compares classes is always 0 for a single one", {repairs});
}

bool is_linear(const Dispute& dispute) {
  const std::vector<const keras::Layer*> way = dispute.way_back();
  return !way.empty() && way.front() == dispute.head() &&
         way.front()->config["activation"] == Json("linear");
}

Found find_wrong_activation(const Dispute& dispute) {
  if (!dispute.loss().key().ends_with("crossentropy") ||
      dispute.loss().key().find("generalized") != std::string::npos)
    return std::nullopt;
  const auto warn = [&](std::string_view complaint, const std::vector<Repairs>& candidates) {
    return about_last_layer(dispute, Code::kLossSetting, Severity::kWarning, complaint, candidates);
  };
  const Squashing found = keras::squashing_of(dispute.predictions());
  const bool is_binary = dispute.form() == Form::kYesOrNo;
  const bool from_logits = dispute.loss().config().flag("from_logits");
  if (found == Squashing::kNone) {
    if (from_logits || !is_linear(dispute)) return std::nullopt;
    return warn("has no activation, but the loss takes its outputs for probabilities",
                {{dispute.loss_with("from_logits", true)}});
  }
  const std::string_view name = found == Squashing::kSoftmax ? "softmax" : "sigmoid";
  if (from_logits) {
    return warn(
        fmt::format(
            "ends in a {}, but the loss has from_logits=True, which is for a model without one",
            name),
        {{dispute.loss_with("from_logits", false)}});
  }
  if (is_binary == (found == Squashing::kSigmoid)) return std::nullopt;
  const std::string_view expected = is_binary ? "sigmoid" : "softmax";
  return warn(
      fmt::format("ends in a {}, but {} is meant for a {}", name, dispute.loss().name(), expected),
      {activation(dispute, expected)});
}

}  // namespace

std::vector<Finding> find_wrong_meanings(const Dispute& dispute) {
  if (dispute.predictions().rank() == 0) return {};
  if (Found single = find_single_class(dispute)) return {std::move(*single)};
  std::vector<Finding> all;
  for (const auto find :
       {find_not_finite, find_stray_class, find_odd_probabilities, find_wrong_activation}) {
    if (Found found = find(dispute)) all.push_back(std::move(*found));
  }
  return all;
}

}  // namespace trueshape::train

#include "check/labels/label_meanings.h"

#include <cmath>

#include "core/base/places.h"
#include "core/base/suggest.h"
#include "train/objective/crossentropy.h"

namespace trueshape::train {
namespace {

using Form = keras::LossRule::Labels;
using keras::OutputActivation;
using Found = std::optional<Finding>;

Repairs first_working_repairs(const LabelCheck& label_check,
                              const std::vector<Repairs>& candidates) {
  const auto found = std::ranges::find_if(
      candidates, [&](const Repairs& one) { return label_check.is_fixed_by(one); });
  return found == candidates.end() ? Repairs() : *found;
}

Found find_not_finite(const LabelCheck& label_check) {
  if (label_check.values().not_finite == 0) return std::nullopt;
  Finding found = label_check.diagnosis(
      Code::kLabelRange, Severity::kError,
      fmt::format("{} holds {}, so the loss would not be finite", label_check.source(),
                  count_of(label_check.values().not_finite, "NaN or infinite value")),
      {});
  found.help = "remove those samples, or fill in their labels";
  return found;
}

Found find_class_out_of_range(const LabelCheck& label_check) {
  if (label_check.form() != Form::kClassNumbers && label_check.form() != Form::kClassSequence)
    return std::nullopt;
  const LabelValues& values = label_check.values();
  if (!label_check.classes().is_constant()) return std::nullopt;
  const int64_t classes = label_check.classes().value();
  // Keras truncates fractional class labels.
  const double lowest = std::trunc(values.lowest);
  const double highest = std::trunc(values.highest);
  if (lowest >= 0 && highest < static_cast<double>(classes)) {
    if (values.are_whole) return std::nullopt;
    return label_check.diagnosis(
        Code::kLabelRange, Severity::kWarning,
        fmt::format("the loss wants class numbers, and drops the fractions in {}",
                    label_check.source()),
        {});
  }
  std::vector<Repairs> candidates;
  if (lowest < 0)
    candidates.push_back(
        {label_check.loss_with("ignore_class", static_cast<int64_t>(std::max(lowest, -1e9)))});
  if (classes == 1 && values.lie_within(0, 1))
    candidates.push_back({label_check.another_loss("binary_crossentropy")});
  const bool starts_at_one = lowest == 1 && highest == static_cast<double>(classes);
  if (!starts_at_one)
    candidates.push_back(
        label_check.resized_head(static_cast<int64_t>(std::clamp(highest + 1, 0.0, 1e9))));
  Finding found = label_check.diagnosis(
      Code::kLabelRange, Severity::kError,
      fmt::format("{} holds the class {:.0f}, but `{}` has {}, for the classes 0 to {}",
                  label_check.source(), lowest < 0 ? lowest : highest,
                  label_check.head() ? label_check.head()->name : label_check.output_name(),
                  count_of(classes, "unit"), classes - 1),
      first_working_repairs(label_check, candidates));
  if (starts_at_one) {
    found.suggestions.insert(found.suggestions.begin(),
                             suggest("the labels start at 1: subtract 1 from them"));
  }
  found.arguments.insert(found.arguments.end(),
                         {{"lowest", lowest}, {"highest", highest}, {"classes", classes}});
  return found;
}

// Labels outside [0, 1] get only a warning, since Keras trains on them.
Found find_odd_probabilities(const LabelCheck& label_check) {
  const LabelValues& values = label_check.values();
  if ((label_check.form() != Form::kOneHot && label_check.form() != Form::kYesOrNo) ||
      values.lie_within(0, 1))
    return std::nullopt;
  return label_check.diagnosis(
      Code::kLabelRange, Severity::kWarning,
      fmt::format("the loss wants labels from 0 to 1, but {} holds {:g}", label_check.source(),
                  values.highest > 1 ? values.highest : values.lowest),
      {});
}

const Origin& last_layer(const LabelCheck& label_check) {
  return label_check.predictions().graph().origins()[label_check.predictions().node().origin];
}

Finding about_last_layer(const LabelCheck& label_check, Code code, Severity severity,
                         std::string_view message_format, const std::vector<Repairs>& candidates) {
  const std::string& name = last_layer(label_check).name;
  Finding found =
      label_check.diagnosis(code, severity, fmt::format("`{}` {}", name, message_format),
                            first_working_repairs(label_check, candidates));
  set_cause(found, Place::Kind::kLayer, name, last_layer(label_check).op);
  return found;
}

Repairs activation(const LabelCheck& label_check, std::string_view function) {
  const std::vector<const keras::Layer*> way = label_check.layers_behind_output();
  if (way.empty() || way.front()->name != last_layer(label_check).name ||
      !way.front()->config.contains("activation"))
    return {};
  return {action::ChangeSetting{way.front()->name, "activation", Json(function).dump()}};
}

Found find_single_class(const LabelCheck& label_check) {
  const bool is_softmax =
      keras::output_activation_of(label_check.predictions()) == OutputActivation::kSoftmax;
  const bool compares_classes = label_check.form() == Form::kOneHot;
  if (label_check.classes() != 1 || (!is_softmax && !compares_classes)) return std::nullopt;
  Repairs repairs = is_softmax ? activation(label_check, "sigmoid") : Repairs();
  const bool is_curable = !is_softmax || !repairs.empty();
  if (is_curable && (compares_classes || label_check.form() == Form::kClassNumbers)) {
    repairs.push_back(label_check.another_loss("binary_crossentropy"));
  }
  if (is_softmax) {
    return about_last_layer(label_check, Code::kConstantOutput, Severity::kError,
                            "takes a softmax over one unit, which is always 1", {repairs});
  }
  return about_last_layer(
      label_check, Code::kLossSetting, Severity::kError,
      "has one unit, and a loss that compares classes is always 0 for a single one", {repairs});
}

bool is_linear(const LabelCheck& label_check) {
  const std::vector<const keras::Layer*> way = label_check.layers_behind_output();
  return !way.empty() && way.front() == label_check.head() &&
         way.front()->config["activation"] == Json("linear");
}

Found find_wrong_activation(const LabelCheck& label_check) {
  if (!label_check.loss().key().ends_with("crossentropy") ||
      label_check.loss().key().find("generalized") != std::string::npos)
    return std::nullopt;
  const auto warn = [&](std::string_view message_format, const std::vector<Repairs>& candidates) {
    return about_last_layer(label_check, Code::kLossSetting, Severity::kWarning, message_format,
                            candidates);
  };
  const OutputActivation found = keras::output_activation_of(label_check.predictions());
  const bool is_binary = label_check.form() == Form::kYesOrNo;
  const bool from_logits = label_check.loss().config().flag("from_logits");
  if (found == OutputActivation::kNone) {
    if (from_logits || !is_linear(label_check)) return std::nullopt;
    return warn("has no activation, but the loss takes its outputs for probabilities",
                {{label_check.loss_with("from_logits", true)}});
  }
  const std::string_view name = found == OutputActivation::kSoftmax ? "softmax" : "sigmoid";
  if (from_logits) {
    return warn(
        fmt::format(
            "ends in a {}, but the loss has from_logits=True, which is for a model without one",
            name),
        {{label_check.loss_with("from_logits", false)}});
  }
  if (is_binary == (found == OutputActivation::kSigmoid)) return std::nullopt;
  const std::string_view expected = is_binary ? "sigmoid" : "softmax";
  return warn(fmt::format("ends in a {}, but {} is meant for a {}", name, label_check.loss().name(),
                          expected),
              {activation(label_check, expected)});
}

}  // namespace

std::vector<Finding> find_label_value_errors(const LabelCheck& label_check) {
  if (label_check.predictions().rank() == 0) return {};
  if (Found single = find_single_class(label_check)) return {std::move(*single)};
  std::vector<Finding> all;
  for (const auto find :
       {find_not_finite, find_class_out_of_range, find_odd_probabilities, find_wrong_activation}) {
    if (Found found = find(label_check)) all.push_back(std::move(*found));
  }
  return all;
}

}  // namespace trueshape::train

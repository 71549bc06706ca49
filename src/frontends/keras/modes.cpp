#include "frontends/keras/modes.h"

#include "core/base/fail.h"
#include "frontends/keras/layer_definition.h"
#include "frontends/keras/running_order.h"

namespace trueshape::keras {
namespace {

std::optional<bool> own_training(const Call& call) {
  const Json& own = call.keywords["training"].constant;
  return own.is_bool() ? std::optional(own.as_bool()) : std::nullopt;
}

// Whether a stored `training` argument must have come from the user. The releases that override a
// call's mode also store a layer's default mode as if the user had given it.
bool has_no_default_mode(const Layer& layer) {
  return layer.is_model() || !definition_of(layer).call.has_default_mode;
}

}  // namespace

std::vector<Mode> Modes::of(const Wiring& wiring, Mode outer) {
  std::vector<Mode> modes(wiring.calls.size(), outer);
  if (release_.has(trait::kLeaksCallsTraining)) {
    bool latest = outer.training;
    for (const size_t call : running_order(wiring)) {
      modes[call].training = latest;
      latest = left_by(wiring.calls[call]).value_or(latest);
    }
  }
  for (size_t call = 0; call < modes.size(); ++call) {
    const std::optional<bool> own = own_training(wiring.calls[call]);
    if (!own) continue;
    if (!release_.has(trait::kOverridesCallsTraining)) {
      modes[call] = {*own, *own};
    } else if (has_no_default_mode(*wiring.calls[call].layer)) {
      modes[call].intended = *own;
    }
  }
  return modes;
}

std::optional<bool> Modes::left_by(const Call& call) {
  const Layer& layer = *call.layer;
  if (!layer.is_model()) return own_training(call);
  if (!left_by_models_.contains(&layer)) {
    std::optional<bool> latest;
    for (const size_t inner : running_order(layer.wiring)) {
      if (const std::optional<bool> left = left_by(layer.wiring.calls[inner])) latest = left;
    }
    left_by_models_[&layer] = latest;
  }
  const std::optional<bool> from_within = left_by_models_[&layer];
  return from_within ? from_within : own_training(call);
}

Finding unintended_mode(const Release& release, Mode mode) {
  const auto spelt = [](bool training) { return training ? "training=True" : "training=False"; };
  if (release.has(trait::kOverridesCallsTraining)) {
    return release.warning(
        fmt::format("ignores the {} that it is called with", spelt(mode.intended)),
        "Keras 3.16 obeys it, and `trainable = False` holds a batch norm still in any version");
  }
  return release.warning(
      fmt::format("runs it with the {} of an earlier layer's call", spelt(mode.training)),
      "a call's `training` holds for all later layers, so give it only where that is wanted");
}

}  // namespace trueshape::keras

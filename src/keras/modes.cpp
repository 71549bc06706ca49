#include "keras/modes.h"

#include <algorithm>
#include <ranges>

#include "base/fail.h"

namespace trueshape::keras {
namespace {

std::optional<bool> own_training(const Call& call) {
  const Json& own = call.keywords["training"].constant;
  return own.is_bool() ? std::optional(own.as_bool()) : std::nullopt;
}

std::vector<size_t> calls_read_by(const Call& call) {
  Nested<Source> all{.items = call.arguments};
  all.items.push_back(call.keywords);
  std::vector<size_t> calls;
  for (const Source& source : all.flatten()) calls.push_back(source.call);
  return calls;
}

// The calls that the outputs depend on, in the order that a depth-first search is done with them.
std::vector<size_t> search_from_outputs(const Wiring& wiring) {
  struct Visit {
    size_t call = 0;
    bool is_over = false;
  };
  std::vector<Visit> pending;
  for (const Source& output : wiring.outputs.flatten()) pending.push_back({output.call});
  std::ranges::reverse(pending);
  std::vector<bool> is_seen(wiring.calls.size());
  std::vector<size_t> done;
  while (!pending.empty()) {
    const Visit visit = pending.back();
    pending.pop_back();
    if (visit.is_over) done.push_back(visit.call);
    if (is_seen[visit.call]) continue;
    is_seen[visit.call] = true;
    pending.push_back({visit.call, true});
    const std::vector<size_t> read = calls_read_by(wiring.calls[visit.call]);
    for (const size_t call : std::views::reverse(read)) pending.push_back({call});
  }
  return done;
}

// Keras 3 runs first the calls that are farthest from the outputs. Of equally far ones, it runs
// first those that it met first while it measured the distances.
std::vector<size_t> running_order(const Wiring& wiring) {
  std::vector<size_t> order;
  std::vector<int> depths(wiring.calls.size(), -1);
  const auto reach = [&](size_t call, int depth) {
    if (depths[call] < 0) order.push_back(call);
    return depths[call] = std::max(depths[call], depth);
  };
  std::unordered_map<const Layer*, int> depths_of_layers;
  const std::vector<size_t> searched = search_from_outputs(wiring);
  for (const size_t call : std::views::reverse(searched)) {
    int& depth = depths_of_layers[wiring.calls[call].layer];
    depth = reach(call, depth);
    for (const size_t read : calls_read_by(wiring.calls[call])) reach(read, depth + 1);
  }
  std::ranges::stable_sort(order, std::greater(), [&](size_t call) { return depths[call]; });
  return order;
}

// A release that overrides a call's mode also stores a layer's default as if the user had given it.
bool has_no_default_mode(const Layer& layer) {
  return layer.is_model() || layer.class_name == "BatchNormalization";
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

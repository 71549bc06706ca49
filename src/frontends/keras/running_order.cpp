#include "frontends/keras/running_order.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

namespace trueshape::keras {
namespace {

std::vector<size_t> calls_read_by(const Call& call) {
  Nested<Source> all{.items = call.arguments};
  all.items.push_back(call.keywords);
  std::vector<size_t> calls;
  for (const Source& source : all.flatten()) calls.push_back(source.call);
  return calls;
}

// The calls that the outputs depend on, in depth-first post-order.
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

}  // namespace

// Keras 3 starts with the calls that are farthest from the outputs. It breaks ties by the order in
// which it reached the calls while it measured those distances.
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

}  // namespace trueshape::keras

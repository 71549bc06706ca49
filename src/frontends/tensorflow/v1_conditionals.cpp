// Works out under which conditions each tensor is alive, and from that which Merges form a
// conditional.
#include <algorithm>
#include <numeric>
#include <set>

#include "frontends/tensorflow/v1_control_flow.h"

namespace trueshape::tensorflow {
namespace {

Guards both(const Guards& a, const Guards& b) {
  Guards all;
  std::ranges::set_union(a, b, std::back_inserter(all));
  return all;
}

Guards shared(const Guards& a, const Guards& b) {
  Guards common;
  std::ranges::set_intersection(a, b, std::back_inserter(common));
  return common;
}

bool are_distinct(std::vector<Guard> guards) {
  std::ranges::sort(guards);
  return std::ranges::adjacent_find(guards) == guards.end();
}

// For each input of a Merge, picks the guard that distinguishes it from the other inputs. `own`
// holds the guards that each input has and the Merge does not.
std::optional<std::vector<Guard>> deciding_guards(const std::vector<Guards>& own) {
  for (const Guard& candidate : own[0]) {
    std::vector<Guard> sides;
    for (const Guards& guards : own) {
      const auto found = std::ranges::find(guards, candidate.predicate, &Guard::predicate);
      if (found != guards.end()) sides.push_back(*found);
    }
    if (sides.size() == own.size() && are_distinct(sides)) return sides;
  }
  // If a predicate is a constant, Grappler removes the guard from the side that is taken.
  if (own.size() == 2 && own[0].size() + own[1].size() == 1) {
    std::vector<Guard> sides(2, both(own[0], own[1]).front());
    Guard& unguarded = sides[own[0].empty() ? 0 : 1];
    unguarded.port = 1 - unguarded.port;
    if (unguarded.ways == 2) return sides;
  }
  // Without a common predicate, each input must have exactly one guard, and these must differ.
  std::vector<Guard> sides;
  for (const Guards& guards : own) {
    if (guards.size() != 1) return std::nullopt;
    sides.push_back(guards[0]);
  }
  return are_distinct(sides) ? std::optional(sides) : std::nullopt;
}

}  // namespace

bool Conditional::is_by_index() const {
  const auto shares_predicate = [&](const Guard& side) {
    return side.predicate == sides[0].predicate;
  };
  return std::ssize(sides) == sides[0].ways && std::ranges::all_of(sides, shares_predicate);
}

bool V1ControlFlow::is_conditional_switch(int vertex) const {
  const std::vector<Edge>& inputs = graph_[vertex].inputs;
  return graph_[vertex].is(kSwitch) && inputs.size() == 2 &&
         !graph_[graph_.source_of(inputs[1]).vertex].is("LoopCond");
}

Guards V1ControlFlow::guards_of(Edge edge) const {
  if (guards_.empty()) return {};
  if (!is_conditional_switch(edge.vertex)) return guards_[edge.vertex];
  const Vertex& fork = graph_[edge.vertex];
  const Guard own{graph_.source_of(fork.inputs[1]), edge.port, switch_output_count(*fork.node)};
  return both(guards_[edge.vertex], {own});
}

Guards V1ControlFlow::derive_guards(int vertex) const {
  const Vertex& self = graph_[vertex];
  if (starts_iteration(vertex)) return {};
  Guards guards;
  if (self.is(kMerge) && !self.inputs.empty()) {
    guards = guards_of(self.inputs[0]);
    for (const Edge input : self.inputs) guards = shared(guards, guards_of(input));
    return guards;
  }
  const auto inherit = [&](const Vertex& from) {
    for (const Edge input : from.inputs) guards = both(guards, guards_of(input));
    for (const int control : from.controls) guards = both(guards, guards_[control]);
  };
  if (const Loop* loop = loop_of(vertex)) {
    for (const int entry : loop->entries) inherit(graph_[entry]);
  } else {
    inherit(self);
  }
  return guards;
}

std::optional<Conditional> V1ControlFlow::conditional_at(int merge) const {
  const std::vector<Edge>& inputs = graph_[merge].inputs;
  if (!graph_[merge].is(kMerge) || inputs.size() < 2 || is_loop_merge(merge)) return std::nullopt;
  std::vector<Guards> own(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    std::ranges::set_difference(guards_of(inputs[i]), guards_[merge], std::back_inserter(own[i]));
  }
  const std::optional<std::vector<Guard>> deciding = deciding_guards(own);
  if (!deciding) return std::nullopt;
  Conditional conditional{*deciding, {{merge}}};
  std::ranges::sort(conditional.sides);
  for (const Guard& side : conditional.sides) {
    conditional.results[0].inputs.push_back(std::ranges::find(*deciding, side) - deciding->begin());
  }
  return conditional;
}

void V1ControlFlow::find_conditionals(const std::vector<int>& order) {
  std::vector<int> positions(order.size());
  std::map<Guards, std::vector<Conditional::Result>> results_by_sides;
  for (int position = 0; position < std::ssize(order); ++position) {
    positions[order[position]] = position;
    if (const std::optional<Conditional> lone = conditional_at(order[position])) {
      results_by_sides[lone->sides].push_back(lone->results[0]);
    }
  }
  for (const auto& [sides, results] : results_by_sides)
    add_conditionals({sides, results}, order, positions);
  // Inner conditionals come first, so that outer ones can treat each of them as one step.
  std::vector<int> indices(conditionals_.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::sort(indices, std::greater(), [&](int index) {
    return guards_[conditionals_[index].results[0].merge].size();
  });
  for (const int index : indices) {
    conditionals_[index].outside = outside_of(conditionals_[index]);
    for (const auto& result : conditionals_[index].results)
      conditional_by_merge_[result.merge] = index;
  }
}

// The same guards may decide several conditionals in a row. Merges are grouped by how many other
// such Merges lie on the longest path to them, since Merges with equal counts cannot depend on each
// other.
void V1ControlFlow::add_conditionals(const Conditional& all, const std::vector<int>& order,
                                     const std::vector<int>& positions) {
  const int first = positions[all.results.front().merge];
  std::vector<int> levels(positions[all.results.back().merge] - first + 1);
  std::map<std::pair<int, Guards>, size_t> groups;
  auto result = all.results.begin();
  for (int offset = 0; offset < std::ssize(levels); ++offset) {
    const int vertex = order[first + offset];
    for (const int source : prerequisites(vertex)) {
      const int earlier = positions[source] - first;
      if (earlier < 0 || earlier >= offset) continue;
      levels[offset] = std::max(levels[offset], levels[earlier]);
    }
    if (vertex != result->merge) continue;
    const auto [group, is_new] =
        groups.try_emplace({levels[offset]++, guards_[vertex]}, conditionals_.size());
    if (is_new) conditionals_.push_back({all.sides});
    conditionals_[group->second].results.push_back(*result++);
  }
}

std::vector<int> V1ControlFlow::outside_of(const Conditional& conditional) const {
  std::vector<int> outside;
  for (const Guard& side : conditional.sides) outside.push_back(side.predicate.vertex);
  std::vector<int> stack;
  for (const auto& result : conditional.results) graph_[result.merge].append_sources(stack);
  const auto is_side = [&](const Guard& guard) {
    return std::ranges::binary_search(conditional.sides, guard);
  };
  std::set<int> seen;
  while (!stack.empty()) {
    const int vertex = stack.back();
    stack.pop_back();
    if (!seen.insert(vertex).second) continue;
    if (std::ranges::any_of(guards_[vertex], is_side)) {
      std::ranges::copy(prerequisites(vertex), std::back_inserter(stack));
    } else {
      outside.push_back(vertex);
    }
  }
  return outside;
}

}  // namespace trueshape::tensorflow

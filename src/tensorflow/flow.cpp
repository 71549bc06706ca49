#include "tensorflow/flow.h"

#include <algorithm>
#include <set>

namespace trueshape::tensorflow {
namespace {

constexpr std::string_view kEnter = "Enter RefEnter";
constexpr std::string_view kExit = "Exit RefExit";
constexpr std::string_view kMerge = "Merge RefMerge";
constexpr std::string_view kSwitch = "Switch RefSwitch";
constexpr std::string_view kNextIteration = "NextIteration RefNextIteration";

[[noreturn]] void fail_form(const Vertex& vertex) {
  blame(vertex.node->name, Code::kBadFile, "`{}` ({}) is not part of a well-formed loop",
        vertex.node->name, vertex.node->op);
}

void append_sources(const Vertex& vertex, std::vector<int>& sources) {
  sources.insert(sources.end(), vertex.controls.begin(), vertex.controls.end());
  for (const Edge input : vertex.inputs) sources.push_back(input.vertex);
}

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

// The guard of `a` whose opposite guards `b`.
std::optional<Guard> deciding_guard(const Guards& a, const Guards& b) {
  const auto found = std::ranges::find_if(a, [&](const Guard& guard) {
    return std::ranges::binary_search(b, Guard{guard.predicate, !guard.value});
  });
  return found == a.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

Flow::Flow(const FlatGraph& graph) : graph_(graph) {
  bool has_switch = false;
  for (int vertex = 0; vertex < graph.size() && !has_switch; ++vertex)
    has_switch = graph[vertex].is(kSwitch);
  if (!has_switch) return;
  find_loops();
  const std::vector<int> order = sorted();
  guards_.resize(graph.size());
  for (const int vertex : order) guards_[vertex] = derive_guards(vertex);
  find_conditionals(order);
}

const Loop* Flow::loop_of(int vertex) const {
  const auto found = loop_by_exit_.find(vertex);
  return found == loop_by_exit_.end() ? nullptr : &loops_[found->second];
}

const Conditional* Flow::conditional_of(int vertex) const {
  const auto found = conditional_by_merge_.find(vertex);
  return found == conditional_by_merge_.end() ? nullptr : &conditionals_[found->second];
}

std::vector<int> Flow::prerequisites(int vertex) const {
  if (const Loop* loop = loop_of(vertex)) return loop->outside;
  if (const Conditional* conditional = conditional_of(vertex)) return conditional->outside;
  std::vector<int> sources;
  if (!starts_iteration(vertex)) append_sources(graph_[vertex], sources);
  return sources;
}

bool Flow::starts_iteration(int vertex) const {
  return graph_[vertex].is(kEnter) || is_loop_merge(vertex);
}

bool Flow::is_loop_merge(int vertex) const {
  return graph_[vertex].is(kMerge) && std::ranges::any_of(graph_[vertex].inputs, [&](Edge input) {
           return graph_[input.vertex].is(kNextIteration);
         });
}

bool Flow::is_conditional_switch(int vertex) const {
  const std::vector<Edge>& inputs = graph_[vertex].inputs;
  return graph_[vertex].is(kSwitch) && inputs.size() == 2 &&
         !graph_[graph_.source_of(inputs[1]).vertex].is("LoopCond");
}

void Flow::find_loops() {
  std::map<std::pair<int, std::string>, int> loop_by_frame;
  std::map<int, int> loop_by_entry;
  for (int vertex = 0; vertex < graph_.size(); ++vertex) {
    const Vertex& entry = graph_[vertex];
    if (!entry.is(kEnter)) continue;
    const Attribute* frame = entry.node->find("frame_name");
    if (!frame || entry.inputs.size() != 1) fail_form(entry);
    const auto [found, is_new] =
        loop_by_frame.try_emplace({entry.call, frame->text()}, loops_.size());
    Loop& loop = is_new ? loops_.emplace_back() : loops_[found->second];
    loop.entries.push_back(vertex);
    append_sources(entry, loop.outside);
    loop_by_entry[vertex] = found->second;
  }

  std::map<int, std::pair<int, int>> variables;  // the loop and the position in it, by Merge
  for (int vertex = 0; vertex < graph_.size(); ++vertex) {
    if (!is_loop_merge(vertex)) continue;
    std::vector<Edge> inputs = graph_[vertex].inputs;
    if (graph_[inputs[0].vertex].is(kNextIteration)) std::ranges::reverse(inputs);
    const auto found = loop_by_entry.find(inputs[0].vertex);
    if (inputs.size() != 2 || found == loop_by_entry.end()) fail_form(graph_[vertex]);
    Loop& loop = loops_[found->second];
    variables[vertex] = {found->second, loop.variables.size()};
    loop.variables.push_back({vertex, graph_[inputs[0].vertex].inputs[0], inputs[1]});
  }
  for (int vertex = 0; vertex < graph_.size(); ++vertex) {
    if (graph_[vertex].is(kExit)) add_exit(vertex, variables);
  }
}

// Merge -> Switch on the LoopCond -> Exit
void Flow::add_exit(int exit, const std::map<int, std::pair<int, int>>& variables) {
  if (graph_[exit].inputs.empty()) fail_form(graph_[exit]);
  const Vertex& fork = graph_[graph_.source_of(graph_[exit].inputs[0]).vertex];
  if (!fork.is(kSwitch) || fork.inputs.size() != 2) fail_form(graph_[exit]);
  const auto variable = variables.find(graph_.source_of(fork.inputs[0]).vertex);
  const int condition = graph_.source_of(fork.inputs[1]).vertex;
  if (variable == variables.end() || !graph_[condition].is("LoopCond")) fail_form(graph_[exit]);
  const auto [loop, position] = variable->second;
  loops_[loop].condition = condition;
  loops_[loop].exits.emplace_back(exit, position);
  loop_by_exit_[exit] = loop;
}

// Every vertex after its prerequisites. A cycle is left for the walk over the graph to report.
std::vector<int> Flow::sorted() const {
  std::vector<int> order;
  std::vector<bool> is_seen(graph_.size());
  std::vector<std::pair<int, bool>> stack;  // a vertex, and whether its prerequisites are done
  for (int root = 0; root < graph_.size(); ++root) stack.emplace_back(root, false);
  while (!stack.empty()) {
    const auto [vertex, is_ready] = stack.back();
    stack.pop_back();
    if (is_ready) order.push_back(vertex);
    if (is_seen[vertex]) continue;
    is_seen[vertex] = true;
    stack.emplace_back(vertex, true);
    for (const int source : prerequisites(vertex)) stack.emplace_back(source, false);
  }
  return order;
}

Guards Flow::guards_of(Edge edge) const {
  if (guards_.empty()) return {};
  if (!is_conditional_switch(edge.vertex)) return guards_[edge.vertex];
  const Guard own{graph_.source_of(graph_[edge.vertex].inputs[1]), edge.port == 1};
  return both(guards_[edge.vertex], {own});
}

Guards Flow::derive_guards(int vertex) const {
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

void Flow::find_conditionals(const std::vector<int>& order) {
  std::vector<int> positions(order.size());
  std::map<Edge, std::vector<Conditional::Result>> results_by_predicate;
  for (int position = 0; position < std::ssize(order); ++position) {
    const int vertex = order[position];
    positions[vertex] = position;
    const std::vector<Edge>& inputs = graph_[vertex].inputs;
    if (!graph_[vertex].is(kMerge) || inputs.size() != 2 || is_loop_merge(vertex)) continue;
    if (const auto guard = deciding_guard(guards_of(inputs[0]), guards_of(inputs[1]))) {
      results_by_predicate[guard->predicate].push_back({vertex, guard->value ? 0 : 1});
    }
  }
  for (const auto& [predicate, results] : results_by_predicate) {
    add_conditionals(predicate, results, order, positions);
  }
  for (Conditional& conditional : conditionals_) conditional.outside = outside_of(conditional);
  for (int index = 0; index < std::ssize(conditionals_); ++index) {
    for (const auto& result : conditionals_[index].results)
      conditional_by_merge_[result.merge] = index;
  }
}

// One predicate may decide several conditionals in a row. Merges belong together if equally many
// of the others lie on the longest path to them, for then none depends on another.
void Flow::add_conditionals(Edge predicate, const std::vector<Conditional::Result>& results,
                            const std::vector<int>& order, const std::vector<int>& positions) {
  const int first = positions[results.front().merge];
  std::vector<int> levels(positions[results.back().merge] - first + 1);
  std::map<std::pair<int, Guards>, size_t> groups;
  auto result = results.begin();
  for (int offset = 0; offset < std::ssize(levels); ++offset) {
    const int vertex = order[first + offset];
    for (const int source : prerequisites(vertex)) {
      const int earlier = positions[source] - first;
      if (earlier >= 0 && earlier < offset)
        levels[offset] = std::max(levels[offset], levels[earlier]);
    }
    if (vertex != result->merge) continue;
    const auto [group, is_new] =
        groups.try_emplace({levels[offset]++, guards_[vertex]}, conditionals_.size());
    if (is_new) conditionals_.push_back({predicate});
    conditionals_[group->second].results.push_back(*result++);
  }
}

std::vector<int> Flow::outside_of(const Conditional& conditional) const {
  std::vector<int> outside{conditional.predicate.vertex};
  std::vector<int> stack;
  for (const auto& result : conditional.results) append_sources(graph_[result.merge], stack);
  std::set<int> seen;
  while (!stack.empty()) {
    const int vertex = stack.back();
    stack.pop_back();
    if (!seen.insert(vertex).second) continue;
    if (std::ranges::count(guards_[vertex], conditional.predicate, &Guard::predicate) == 0) {
      outside.push_back(vertex);
    } else {
      std::ranges::copy(prerequisites(vertex), std::back_inserter(stack));
    }
  }
  return outside;
}

}  // namespace trueshape::tensorflow

#include "frontends/tensorflow/v1_control_flow.h"

#include <algorithm>

namespace trueshape::tensorflow {
namespace {

constexpr std::string_view kEnter = "Enter RefEnter";
constexpr std::string_view kExit = "Exit RefExit";
constexpr std::string_view kNextIteration = "NextIteration RefNextIteration";

[[noreturn]] void fail_form(const Vertex& vertex) {
  fail_with_cause(vertex.node->name, Code::kBadFile, "`{}` ({}) is not part of a well-formed loop",
                  vertex.node->name, vertex.node->op);
}

}  // namespace

int switch_output_count(const NodeDef& fork) {
  constexpr int64_t kMostWays = 1 << 16;
  const Attribute* count = fork.find("num_outs");
  return count ? static_cast<int>(std::clamp<int64_t>(count->integer(), 1, kMostWays)) : 2;
}

V1ControlFlow::V1ControlFlow(const FlatGraph& graph) : graph_(graph) {
  bool has_switch = false;
  for (int vertex = 0; vertex < graph.size(); ++vertex) has_switch |= graph[vertex].is(kSwitch);
  if (!has_switch) return;
  find_loops();
  const std::vector<int> order = sorted();
  guards_.resize(graph.size());
  for (const int vertex : order) guards_[vertex] = derive_guards(vertex);
  find_conditionals(order);
}

const Loop* V1ControlFlow::loop_of(int vertex) const {
  const auto found = loop_by_exit_.find(vertex);
  return found == loop_by_exit_.end() ? nullptr : &loops_[found->second];
}

const Conditional* V1ControlFlow::conditional_of(int vertex) const {
  const auto found = conditional_by_merge_.find(vertex);
  return found == conditional_by_merge_.end() ? nullptr : &conditionals_[found->second];
}

std::vector<int> V1ControlFlow::prerequisites(int vertex) const {
  if (const Loop* loop = loop_of(vertex)) return loop->outside;
  if (const Conditional* conditional = conditional_of(vertex)) return conditional->outside;
  std::vector<int> sources;
  if (!starts_iteration(vertex)) graph_[vertex].append_sources(sources);
  return sources;
}

bool V1ControlFlow::starts_iteration(int vertex) const {
  return graph_[vertex].is(kEnter) || is_loop_merge(vertex);
}

bool V1ControlFlow::is_loop_merge(int vertex) const {
  return graph_[vertex].is(kMerge) && std::ranges::any_of(graph_[vertex].inputs, [&](Edge input) {
           return graph_[input.vertex].is(kNextIteration);
         });
}

void V1ControlFlow::find_loops() {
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
    entry.append_sources(loop.outside);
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
void V1ControlFlow::add_exit(int exit, const std::map<int, std::pair<int, int>>& variables) {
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

// The vertices in topological order. Cycles are left for VertexLowering to report.
std::vector<int> V1ControlFlow::sorted() const {
  std::vector<int> order;
  std::vector<bool> is_seen(graph_.size());
  std::vector<std::pair<int, bool>> stack;  // a vertex, and whether its prerequisites are done
  stack.reserve(graph_.size());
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

}  // namespace trueshape::tensorflow

#include "convert/cuts.h"

#include <algorithm>

#include "convert/tfjs_support.h"
#include "core/base/suggest.h"
#include "core/base/word_list.h"

namespace trueshape::converting {
namespace {

using Marks = std::vector<bool>;

class Cutter {
 public:
  Cutter(const GraphDraft& draft, const Program& source)
      : draft_(draft),
        source_(source),
        nodes_(draft.nodes),
        sources_(nodes_.size()),
        readers_(nodes_.size()),
        positions_(positions_of(nodes_)),
        front_(nodes_.size()),
        back_(nodes_.size()) {
    for (size_t node = 0; node < nodes_.size(); ++node) {
      for (const std::string& input : nodes_[node].inputs) {
        sources_[node].push_back(position_of(input));
        readers_[position_of(input)].push_back(node);
      }
    }
    for (size_t node = 0; node < nodes_.size(); ++node) {
      if (!is_unsupported(nodes_[node]) || front_[node] || back_[node]) continue;
      Marks alone(nodes_.size());
      alone[node] = true;
      const bool is_at_front = cost_of(spread(alone, sources_)) <= cost_of(spread(alone, readers_));
      Marks& side = is_at_front ? front_ : back_;
      side[node] = true;
      side = spread(side, is_at_front ? sources_ : readers_);
    }
    Marks is_input(nodes_.size());
    for (size_t node = 0; node < nodes_.size(); ++node)
      is_input[node] =
          nodes_[node].op == "Placeholder" || (front_[node] && is_unsupported(nodes_[node]));
    varies_ = spread(is_input, readers_);
  }

  bool leaves_any_work() const {
    Marks kept(nodes_.size());
    for (size_t node = 0; node < nodes_.size(); ++node)
      kept[node] = varies_[node] && !front_[node] && !back_[node];
    return cost_of(kept).second > 0;
  }

  std::vector<std::string> new_inputs() const {
    std::vector<std::string> names;
    for (size_t node = 0; node < nodes_.size(); ++node) {
      for (const std::string& input : data_inputs(nodes_[node])) {
        if (!front_[node] && !back_[node] && front_[position_of(input)] &&
            is_unsupported(nodes_[position_of(input)]))
          add_name(input, names);
      }
    }
    return names;
  }

  // Empty if the outputs stay as they are.
  std::vector<std::string> new_outputs() const {
    std::vector<std::string> names;
    if (std::ranges::count(back_, true) == 0) return names;
    for (const Endpoint& output : draft_.outputs) {
      if (!back_[position_of(output.node)]) names.push_back(output.key);
    }
    for (size_t node = 0; node < nodes_.size(); ++node) {
      for (const std::string& input : data_inputs(nodes_[node])) {
        const size_t maker = position_of(input);
        if (back_[node] && !back_[maker] && !front_[maker] && varies_[maker] && !is_size(maker))
          add_name(input, names);
      }
    }
    return names;
  }

 private:
  size_t position_of(std::string_view input) const {
    return positions_.at(std::string(node_of(input)));
  }

  bool is_unsupported(const NodeDef& node) const {
    return !tfjs::has_op(node.op) ||
           std::ranges::any_of(functions_of(node), [&](const std::string& name) {
             const auto function = std::ranges::find(draft_.functions, name, &Function::name);
             return function != draft_.functions.end() &&
                    std::ranges::any_of(function->nodes, [&](const NodeDef& inner) {
                      return is_unsupported(inner);
                    });
           });
  }

  bool is_size(size_t node) const {
    while (is_among(nodes_[node].op, "Cast Pack StridedSlice") && sources_[node].at(0) < node)
      node = sources_[node][0];
    return nodes_[node].op == "Shape";
  }

  static Marks spread(Marks marks, const std::vector<std::vector<size_t>>& edges) {
    std::vector<size_t> stack;
    for (size_t node = 0; node < marks.size(); ++node) {
      if (marks[node]) stack.push_back(node);
    }
    while (!stack.empty()) {
      const size_t node = stack.back();
      stack.pop_back();
      for (const size_t next : edges[node]) {
        if (!marks[next]) stack.push_back(next);
        marks[next] = true;
      }
    }
    return marks;
  }

  // The cost of cutting off these nodes: the weight elements that they read, then their number.
  std::pair<int64_t, int64_t> cost_of(const Marks& marks) const {
    std::pair<int64_t, int64_t> cost;
    for (size_t node = 0; node < nodes_.size(); ++node) {
      if (!marks[node] || is_unsupported(nodes_[node]) ||
          is_among(nodes_[node].op, "Const Identity Placeholder"))
        continue;
      ++cost.second;
      for (const size_t source : sources_[node]) {
        const Attribute* value =
            nodes_[source].op == "Const" ? nodes_[source].find("value") : nullptr;
        if (value != nullptr && is_float(value->tensor().dtype()))
          cost.first += value->tensor().size() - 1;
      }
    }
    return cost;
  }

  // Adds the source's name for `tensor`. A node of the draft either has a name from the source, or
  // is named within the scope of a source node or layer.
  void add_name(const std::string& tensor, std::vector<std::string>& names) const {
    std::string name = tensor;
    for (const Endpoint& output : draft_.outputs) {
      if (nodes_[position_of(output.node)].inputs[0] == tensor) name = output.key;
    }
    const auto is_known = [&] {
      const auto answers = [&](const Port& port) { return port.answers_to(name); };
      return std::ranges::count(source_.graph().origins(), node_of(name), &Origin::name) > 0 ||
             std::ranges::any_of(source_.outputs(), answers);
    };
    while (!is_known() && name.find('/') < name.size()) name.erase(name.rfind('/'));
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }

  const GraphDraft& draft_;
  const Program& source_;
  const Nodes& nodes_;
  std::vector<std::vector<size_t>> sources_;
  std::vector<std::vector<size_t>> readers_;
  Positions positions_;
  // The nodes to cut off at either end, and those whose values depend on the inputs.
  Marks front_;
  Marks back_;
  Marks varies_;
};

}  // namespace

std::optional<Cut> cut_off_unsupported_ops(const ModelFile& source, const GraphDraft& draft,
                                           LowerOptions part) {
  const Program whole = lower(source, part);
  const Cutter cutter(draft, whole);
  const std::vector<std::string> inputs = cutter.new_inputs();
  const std::vector<std::string> outputs = cutter.new_outputs();
  if (!cutter.leaves_any_work() || (inputs.empty() && outputs.empty())) return std::nullopt;
  if (!outputs.empty()) part.outputs = outputs;
  const size_t earlier = part.feeds.size();
  for (const std::string& name : inputs) part.feeds.push_back({name});

  // A tensor that is cut has the shape that it would have had, where that can be derived.
  const Program derived = lower(source, part);
  action::ChoosePart choice{.outputs = outputs};
  for (Feed& feed : std::span(part.feeds).subspan(earlier)) {
    const auto input = std::ranges::find_if(
        derived.inputs(), [&](const Input& each) { return each.answers_to(feed.name); });
    if (input == derived.inputs().end()) return std::nullopt;
    feed.shape = reported(input->value.type().shape);
    choice.inputs.push_back({feed.name, feed.shape});
  }

  const char* what = outputs.empty()  ? "begin the model after it"
                     : inputs.empty() ? "end the model before it"
                                      : "keep the middle of the model";
  return Cut{std::move(part), suggest("{} with {}", what, choice)};
}

}  // namespace trueshape::converting

#include "rewrite/graph/rebatch.h"

#include <cstring>

#include "base/elements.h"
#include "ir/rewrite.h"
#include "ir/structure.h"
#include "rewrite/emit/emitter.h"
#include "rewrite/graph/package.h"

namespace trueshape::rewriting {
namespace {

// Each costs a lowering, and the constant at fault is nearly always among the first few.
constexpr size_t kMostSuspects = 32;

// A constant input of a node that may hold the old batch size.
struct Suspect {
  std::string node;
  size_t input = 0;
  Value value;
  // Which of its elements. Without one, it has a row for each sample, and they are all alike.
  std::optional<int64_t> element;
};

bool has_equal_rows(const Tensor& tensor) {
  const size_t row = tensor.byte_size() / tensor.extent(0);
  return is_plain(tensor.dtype()) &&
         std::memcmp(tensor.data(), tensor.data<char>() + row, tensor.byte_size() - row) == 0;
}

// A draft, lowered, with the nodes at which it insists on the old size.
class Trial {
 public:
  Trial(Draft draft, size_t input, int64_t old_size)
      : draft(std::move(draft)),
        lowered_(lower_draft(this->draft)),
        old_size_(old_size),
        input_(input) {
    const auto given =
        std::ranges::find(lowered_.inputs(), this->draft.inputs[input].node, &Input::name);
    if (given == lowered_.inputs().end()) return;
    data_ = given->value;
    const Graph& graph = lowered_.graph();
    std::multiset<OriginId> insisting;
    for_each_node(graph.main(), [&](const Node& node) {
      if (const auto* demand = node.as<Require>(); demand && pins_batch(demand->condition))
        insisting.insert(node.origin);
    });
    for (OriginId id = 0; id < graph.origins().size(); ++id) {
      const Origin& origin = graph.origins()[id];
      origins_[origin.name] = &origin;
      stuck.insert(stuck.end(), insisting.count(id) + (hides_batch(origin) ? 1 : 0), origin.name);
    }
  }

  // Those that the first stuck node reads, and then those further up, short of the batch itself.
  std::vector<Suspect> suspects() const {
    const Positions positions = positions_of(draft.nodes);
    std::vector<Suspect> found;
    std::set<std::string> seen;
    for (std::deque queue{stuck.front()}; !queue.empty() && found.size() < kMostSuspects;
         queue.pop_front()) {
      const std::string& name = queue.front();
      if (!seen.insert(name).second || !positions.contains(name) || !origins_.contains(name))
        continue;
      const std::span inputs = data_inputs(draft.nodes[positions.at(name)]);
      const Values& values = origins_.at(name)->inputs;
      for (size_t i = 0; values.size() == inputs.size() && i < values.size(); ++i) {
        if (values[i].is_constant()) add_suspects({name, i, values[i]}, found);
        if (values[i].is_opaque() || std::ranges::none_of(values[i].shape(), [&](const Dim& size) {
              return follows_batch(size);
            })) {
          queue.emplace_back(node_of(inputs[i]));
        }
      }
    }
    return found;
  }

  Trial with_freed(const Suspect& suspect) const {
    Draft changed = draft;
    Emitter out(changed, changed.nodes);
    out.bind(data_, changed.inputs[input_].node);
    const Tensor old = suspect.value.constant();
    Shape sizes = suspect.element ? to_shape(load_all<int64_t>(old)) : suspect.value.shape();
    Dim& size = sizes[suspect.element.value_or(0)];
    size = size.value() / old_size_ * data_.dim(0);
    const Wire freed =
        !suspect.element
            ? out.add("BroadcastTo", {out.constant(old.rows(0, 1)), out.sizes(sizes)})
            : out.cast(old.rank() == 0 ? out.size(size) : out.sizes(sizes), old.dtype());
    changed.nodes[positions_of(changed.nodes).at(suspect.node)].inputs[suspect.input] =
        freed.tensor;
    changed.prune();
    return {std::move(changed), input_, old_size_};
  }

  // Whether the node that `earlier` was first stuck at insists less, and nothing has broken.
  bool improves_on(const Trial& earlier) const {
    const std::string& node = earlier.stuck.front();
    const bool is_stuck_sooner =
        !stuck.empty() && origins_.contains(node) && position_of(stuck.front()) < position_of(node);
    return lowered_.graph().faults().size() <= earlier.lowered_.graph().faults().size() &&
           !is_stuck_sooner &&
           std::ranges::count(stuck, node) < std::ranges::count(earlier.stuck, node);
  }

  Draft draft;
  std::vector<std::string> stuck;  // in the order that they run, once for each demand

 private:
  std::deque<Origin>::const_iterator position_of(const std::string& name) const {
    return std::ranges::find(lowered_.graph().origins(), name, &Origin::name);
  }

  bool follows_batch(const Dim& size) const {
    std::vector<SymbolId> symbols;
    size.collect_symbols(symbols);
    return std::ranges::count(symbols, data_.dim(0).as_symbol()) > 0;
  }

  bool pins_batch(const Condition& condition) const {
    const std::vector<SymbolId> symbols = condition.symbols();
    if (symbols.size() != 1 || symbols[0] != data_.dim(0).as_symbol()) return false;
    const auto holds_at = [&](int64_t size) {
      return condition.holds(Extents(lowered_.graph().symbols().count(), size));
    };
    return !holds_at(1) || !holds_at(old_size_ + 1);
  }

  // A reshape to [old size, -1] takes any batch, but mixes its samples up.
  bool hides_batch(const Origin& origin) const {
    if (origin.op != "Reshape" || origin.outputs.empty() || origin.outputs[0].is_opaque())
      return false;
    const Value x = origin.inputs[0];
    const Value y = origin.outputs[0];
    return !x.is_opaque() && x.rank() > 0 && y.rank() > 0 && follows_batch(x.dim(0)) &&
           y.dim(0) == old_size_;
  }

  void add_suspects(Suspect suspect, std::vector<Suspect>& found) const {
    const Value value = suspect.value;
    const auto is_multiple = [&](int64_t size) { return size > 0 && size % old_size_ == 0; };
    if (is_integer(value.dtype()) && value.rank() <= 1 && value.elements()) {
      const std::vector<int64_t> sizes = load_all<int64_t>(value.constant());
      for (suspect.element = 0; *suspect.element < std::ssize(sizes); ++*suspect.element) {
        if (is_multiple(sizes[*suspect.element])) found.push_back(suspect);
      }
    }
    if (value.rank() > 0 && is_multiple(value.dim(0).value()) && has_equal_rows(value.constant())) {
      found.push_back({suspect.node, suspect.input, value});
    }
  }

  Program lowered_;
  int64_t old_size_;
  size_t input_;
  Value data_;
  std::unordered_map<std::string, const Origin*> origins_;
};

std::optional<Trial> free_one(const Trial& trial) {
  for (const Suspect& suspect : trial.suspects()) {
    if (Trial next = trial.with_freed(suspect); next.improves_on(trial)) return next;
  }
  return std::nullopt;
}

}  // namespace

bool rebatch(Draft& draft, size_t input, int64_t old_size) {
  Trial trial(draft, input, old_size);
  bool changed = false;
  while (!trial.stuck.empty()) {
    std::optional<Trial> next = free_one(trial);
    if (!next) break;
    trial = std::move(*next);
    changed = true;
  }
  draft = std::move(trial.draft);
  return changed;
}

}  // namespace trueshape::rewriting

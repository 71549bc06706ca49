#include "engine/passes/recurrence/program.h"

#include <algorithm>
#include <set>

#include "core/base/integers.h"
#include "core/ir/builtin_ops.h"
#include "core/ops/control/scan.h"
#include "engine/passes/fusion/formulas.h"

namespace trueshape::passes {
namespace {

using cpu::Formula;
using cpu::Recurrence;
using Place = Recurrence::Place;

Recurrence::Instruction copy(const Place& from, const Place& to) {
  return {.formula = {1, {{cpu::Operation::kCopy}}}, .inputs = {from}, .output = to};
}

// Assigns memory to every gate that must be stored, if possible directly at its final destination.
// Every other node is inlined into the one formula that reads it.
class Writer {
 public:
  Writer(const Node& scan, const GatedStep& step)
      : scan_(scan), op_(*scan.as<ops::Scan>()), step_(step) {
    program_.recurrence = {op_.steps.value(), step.rows, step.units, op_.is_reversed};
    program_.recurrence.step.emplace_back();
  }

  RecurrenceProgram write() {
    for (size_t i = 0; i < op_.state_count; ++i) add_state(static_cast<int>(i));
    for (const auto& [id, source] : step_.sources)
      places_[id] = gate_at(place_of_whole(source.whole), source.index);
    for (const auto& [id, product] : step_.products)
      pack_gates(product.gates, temporary(std::ssize(product.gates)));
    std::vector<Recurrence::Instruction> last;
    for (size_t i = step_.results.size(); i-- > 0;) {
      std::ranges::move(pack_gates(step_.results[i], place_of_result(static_cast<int>(i))),
                        std::back_inserter(last));
    }
    place_the_rest();

    for (Node* node : step_.nodes) {
      if (const auto product = step_.products.find(node->first_value);
          product != step_.products.end()) {
        add_product(product->second);
      } else if (!node->as<Parameter>() && places_.contains(node->first_value)) {
        add_formula(*node);
      }
    }
    for (Recurrence::Instruction& instruction : last) add(std::move(instruction));
    return std::move(program_);
  }

 private:
  // --- Places. ---

  Place gate_at(Place whole, int64_t index) const {
    whole.offset += index * step_.units;
    return whole;
  }

  Place temporary(int64_t gates) {
    const Place place = {.offset = program_.temporary_floats, .row_stride = gates * step_.units};
    program_.temporary_floats +=
        round_up(checked_multiply(step_.rows, place.row_stride), cpu::kLineFloats);
    return place;
  }

  int add_input(Value value) {
    program_.inputs.push_back(value);
    return scan_.output_count() + static_cast<int>(program_.inputs.size());
  }

  // The place of a matrix shaped like `matrix` in a buffer that holds one, or one for each step.
  static Place place_in(int buffer, Value matrix, bool is_sequence) {
    const int64_t columns = matrix.rank() == 0 ? 1 : matrix.dim(-1).value();
    const int64_t size = product(matrix.shape()).value();
    return {.buffer = buffer,
            .row_stride = size == columns ? 0 : columns,
            .column_stride = columns == 1 ? 0 : 1,
            .per_step = is_sequence ? size : 0};
  }

  void add_state(int index) {
    Place state = temporary(1);
    state.when_odd = temporary(1).offset - state.offset;
    const Value first = scan_.inputs[index];
    wholes_[scan_.blocks[0].parameters[index].id()] = state;
    program_.recurrence.before.push_back(copy(place_in(add_input(first), first, false), state));
    program_.recurrence.after.push_back(copy(state, place_in(1 + index, first, false)));
  }

  Place place_of_whole(Value whole) {
    if (!wholes_.contains(whole.id())) {
      const Values& parameters = scan_.blocks[0].parameters;
      const auto parameter = std::ranges::find(parameters, whole);
      const bool is_sequence = parameter != parameters.end();
      wholes_[whole.id()] =
          place_in(add_input(is_sequence ? scan_.inputs[parameter - parameters.begin()] : whole),
                   whole, is_sequence);
    }
    return wholes_[whole.id()];
  }

  Place place_of_result(int index) {
    const Block& body = scan_.blocks[0];
    if (index >= static_cast<int>(op_.state_count))
      return place_in(1 + index, body.results[index], true);
    Place next = wholes_[body.parameters[index].id()];
    next.offset += next.when_odd;
    next.when_odd = -next.when_odd;
    return next;
  }

  // Places `gates` side by side in `whole`. Returns copy instructions for those that already have
  // another place.
  std::vector<Recurrence::Instruction> pack_gates(const Values& gates, const Place& whole) {
    std::vector<Recurrence::Instruction> copies;
    for (int64_t i = 0; i < std::ssize(gates); ++i) {
      const auto [entry, is_new] = places_.try_emplace(gates[i].id(), gate_at(whole, i));
      if (!is_new) copies.push_back(copy(entry->second, gate_at(whole, i)));
    }
    return copies;
  }

  void place_the_rest() {
    std::map<int, int> readers;
    for (const auto& [id, product] : step_.products) {
      for (const Value gate : product.left) readers[gate.id()] = 2;
    }
    for (const Node* node : step_.nodes) {
      for (const int id : ids_of(node->inputs)) ++readers[id];
    }
    // A formula of this many nodes cannot exceed the limit on inputs.
    constexpr int kMostNodes = (Formula::kMaxInputs - 1) / 2;
    std::map<int, int> sizes;
    for (const Node* node : step_.nodes) {
      int& size = sizes[node->first_value] = 1;
      for (const int id : ids_of(node->inputs)) {
        if (places_.contains(id)) continue;
        if (size + sizes[id] > kMostNodes)
          places_[id] = temporary(1);
        else
          size += sizes[id];
      }
      if (readers[node->first_value] > 1 && !places_.contains(node->first_value))
        places_[node->first_value] = temporary(1);
    }
  }

  static std::set<int> ids_of(const Values& values) {
    std::set<int> ids;
    for (const Value value : values) ids.insert(value.id());
    return ids;
  }

  // --- Instructions. ---

  void add(Recurrence::Instruction instruction) {
    program_.recurrence.step.back().push_back(std::move(instruction));
  }

  void collect(Node& node, std::vector<Node*>& nodes) const {
    for (const Value input : node.inputs) {
      if (!places_.contains(input.id()) && std::ranges::count(nodes, &input.node()) == 0)
        collect(input.node(), nodes);
    }
    nodes.push_back(&node);
  }

  void add_formula(Node& last) {
    std::vector<Node*> nodes;
    collect(last, nodes);
    const CompiledFormula compiled = compile_formula(nodes);
    Recurrence::Instruction instruction = {.formula = compiled.formula,
                                           .output = places_.at(last.first_value)};
    for (const Use input : compiled.inputs)
      instruction.inputs.push_back(places_.at(input.value().id()));
    add(std::move(instruction));
    fresh_.insert(last.first_value);
  }

  void add_product(const GatedStep::Product& product) {
    Place left = places_.at(product.left[0].id());
    bool is_in_place = left.column_stride == 1;
    for (int64_t i = 0; i < std::ssize(product.left); ++i) {
      is_in_place = is_in_place && places_.at(product.left[i].id()) == gate_at(left, i);
    }
    if (!is_in_place) {
      left = temporary(std::ssize(product.left));
      for (Recurrence::Instruction& instruction : pack_gates(product.left, left))
        add(std::move(instruction));
    }
    if (!is_in_place ||
        std::ranges::any_of(product.left, [&](Value gate) { return fresh_.contains(gate.id()); })) {
      program_.recurrence.step.emplace_back();
      fresh_.clear();
    }
    const int64_t gates = std::ssize(product.gates);
    const cpu::PanelLayout layout(std::ssize(product.left) * step_.units, gates * step_.units,
                                  gates);
    program_.weights.push_back(
        {static_cast<int>(program_.inputs.size()), layout, product.is_transposed});
    add({.layout = layout,
         .inputs = {left, {.buffer = add_input(product.weights)}},
         .output = places_.at(product.gates[0].id())});
    for (const Value gate : product.gates) fresh_.insert(gate.id());
  }

  const Node& scan_;
  const ops::Scan& op_;
  const GatedStep& step_;
  RecurrenceProgram program_;
  // All three are keyed by value id.
  std::map<int, Place> wholes_;
  std::map<int, Place> places_;
  std::set<int> fresh_;  // the gates that the current stage writes
};

}  // namespace

RecurrenceProgram write_program(const Node& scan, const GatedStep& step) {
  return Writer(scan, step).write();
}

}  // namespace trueshape::passes

#include "engine/passes/schedule.h"

#include <stdexcept>

#include "core/ir/builtin_ops.h"
#include "core/ops/control/control.h"

namespace trueshape {
namespace {

class Scheduler {
 public:
  explicit Scheduler(Plan& plan)
      : plan_(plan), slot_of_(plan.program.graph().value_count(), kNoSlot) {}

  void run() {
    const Block& main = plan_.program.graph().main();
    plan_.boundary = move_to(main.parameters);
    add_block(main);
    plan_.boundary.inputs = operands(main.results);
  }

 private:
  static constexpr int kNoSlot = -1;

  int add_slot(Value value, Slot::Kind kind) {
    const auto index = static_cast<int>(plan_.slots.size());
    plan_.slots.push_back({.kind = kind,
                           .dtype = value.type().dtype,
                           .shape = value.type().shape.value_or(Shape()),
                           .root = index});
    return slot_of_[value.id()] = index;
  }

  int add_constant(Value value) {
    if (!value.is_constant()) {
      throw std::logic_error(
          fmt::format("the plan reads a {} that it has not computed", value.node().op->name()));
    }
    Tensor tensor;
    try {
      tensor = value.constant();
    } catch (const Error& error) {
      // The constant may be in a branch that is never taken, so fail only at run time.
      add({.op = std::make_shared<Fail>(error.finding()), .origin = value.node().origin});
      const int slot = add_slot(value, Slot::Kind::kAssigned);
      slot_of_[value.id()] = kNoSlot;
      return slot;
    }
    const int slot = add_slot(value, Slot::Kind::kConstant);
    plan_.slots[slot].constant = std::move(tensor);
    return slot;
  }

  std::vector<Operand> operands(const Values& values) {
    std::vector<Operand> result;
    for (const Value value : values) {
      const int slot = slot_of_[value.id()];
      result.push_back({slot == kNoSlot ? add_constant(value) : slot});
    }
    return result;
  }

  int add(Step step) {
    plan_.steps.push_back(std::move(step));
    return position() - 1;
  }
  int position() const { return static_cast<int>(plan_.steps.size()); }

  // Returns a move that gives `targets` their values and defines their sizes. The caller fills in
  // its sources.
  Step move_to(const Values& targets) {
    Step step{.kind = Step::Kind::kMove};
    for (const Value target : targets) {
      for (SymbolDefinition definition : target.node().definitions) {
        if (definition.output != target.index()) continue;
        definition.output = static_cast<int>(step.outputs.size());
        step.definitions.push_back(definition);
      }
      step.outputs.push_back(add_slot(target, Slot::Kind::kAssigned));
    }
    return step;
  }

  void add_move(Step move, const Values& sources) {
    move.inputs = operands(sources);
    add(std::move(move));
  }

  void add_block(const Block& block) {
    for (Node* node : block.nodes) {
      const bool is_constant = node->output_count() > 0 && node->output().is_constant();
      if (is_constant || node->as<Parameter>()) continue;
      if (node->as<ops::Branch>()) {
        add_branch(*node);
      } else if (node->as<ops::While>()) {
        add_loop(*node);
      } else {
        add_op(*node);
      }
    }
  }

  static Slot::Kind kind_of(Value output) {
    if (output.node().op->storage() != Op::Storage::kAllocated) return Slot::Kind::kAssigned;
    const bool is_fixed = is_plain(output.dtype()) && static_extents(output.shape());
    return is_fixed ? Slot::Kind::kArena : Slot::Kind::kPooled;
  }

  void add_op(Node& node) {
    Step step{.op = node.op,
              .origin = node.origin,
              .inputs = operands(node.inputs),
              .definitions = node.definitions};
    for (const Value output : node.outputs())
      step.outputs.push_back(add_slot(output, kind_of(output)));
    if (node.op->storage() == Op::Storage::kView) {
      const Slot& source = plan_.slots[step.inputs[0].slot];
      Slot& view = plan_.slots.back();
      view.root = source.root;
      if (source.kind == Slot::Kind::kArena && static_extents(view.shape)) {
        view.kind = Slot::Kind::kArena;
        return;  // it is in place before the run starts
      }
      step.kind = Step::Kind::kView;
    }
    add(std::move(step));
  }

  void add_branch(Node& node) {
    const int choice = add({.kind = Step::Kind::kSwitch, .inputs = operands(node.inputs)});
    const Step finish = move_to(node.outputs());
    std::vector<int> exits;
    for (const Block& block : node.blocks) {
      plan_.steps[choice].targets.push_back(position());
      add_block(block);
      if (block.always_fails) continue;
      add_move(finish, block.results);
      exits.push_back(add({.kind = Step::Kind::kJump}));
    }
    for (const int exit : exits) plan_.steps[exit].targets = {position()};
  }

  // The exit steps come before the body, so that the body's use of a variable is its last use.
  void add_loop(Node& node) {
    const Block& test = node.blocks[0];
    const Block& body = node.blocks[1];
    const Step carry = move_to(test.parameters);
    const Step finish = move_to(node.outputs());
    add_move(carry, node.inputs);
    const int top = position();
    add_block(test);
    if (test.always_fails) return;
    const int choice = add({.kind = Step::Kind::kSwitch, .inputs = operands(test.results)});
    add_move(finish, test.parameters);
    const int exit = add({.kind = Step::Kind::kJump});
    add_block(body);
    if (!body.always_fails) add_move(carry, body.results);
    plan_.loops.push_back({top, add({.kind = Step::Kind::kJump, .targets = {top}}), carry.outputs});
    plan_.steps[choice].targets = {choice + 1, exit + 1};
    plan_.steps[exit].targets = {position()};
  }

  Plan& plan_;
  std::vector<int> slot_of_;  // by value id
};

}  // namespace

void schedule(Plan& plan) { Scheduler(plan).run(); }

}  // namespace trueshape

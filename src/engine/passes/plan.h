// A graph made ready to run: a flat list of steps over numbered slots. It is immutable, so any
// number of callers may share one.
#pragma once

#include "core/ir/program.h"

namespace trueshape {

// Where one value lives during a run.
struct Slot {
  enum class Kind : uint8_t {
    kConstant,
    kArena,    // its shape is static, so its place is fixed
    kPooled,   // gets a buffer when its step runs, once its shape can be evaluated
    kAssigned  // is given a tensor: by its op, by a move, or as a view of another slot
  };

  Kind kind = Kind::kAssigned;
  DType dtype = DType::kUnknown;
  Shape shape;
  Tensor constant;
  uint64_t offset = 0;  // in the arena
  // The slot that owns this slot's memory. That is the slot itself, unless it is a view.
  int root = 0;

  // Whether it holds memory that should be let go after its last use.
  bool is_transient() const { return kind == Kind::kPooled || kind == Kind::kAssigned; }
};

struct Step {
  enum class Kind : uint8_t {
    kEvaluate,
    kView,    // the output becomes the input under another shape
    kMove,    // each output becomes its input, all at once
    kSwitch,  // goes to targets[input], or to the last target if the input is out of range
    kJump,    // goes to targets[0]
  };

  Kind kind = Kind::kEvaluate;
  std::shared_ptr<const Op> op;
  OriginId origin = 0;
  std::vector<Operand> inputs;
  std::vector<int> outputs;
  std::vector<SymbolDefinition> definitions;
  std::vector<int> targets;
  // The transient slots that nothing needs after this step.
  std::vector<int> releases;
};

// The steps of one loop: the last jumps back to the first.
struct LoopSpan {
  int first = 0;
  int last = 0;
  // Its variables, which every iteration sets anew.
  std::vector<int> variables;
};

struct Plan {
  explicit Plan(Program source) : program(std::move(source)) {}

  Program program;
  std::vector<Slot> slots;
  std::vector<Step> steps;
  std::vector<LoopSpan> loops;  // inner ones first
  // A step that stands for the caller. Its outputs are the plan's inputs, which the caller sets
  // before the run, and its inputs are the plan's results.
  Step boundary;
  uint64_t arena_bytes = 0;
};

}  // namespace trueshape

#pragma once

#include "engine/cpu/recurrence.h"
#include "engine/passes/recurrence/gates.h"

namespace trueshape::passes {

// A Scan as the recurrence kernel runs it. Its buffers are the temporaries, then the Scan's
// outputs, and then `inputs`.
struct RecurrenceProgram {
  // An input that the kernel reads packed.
  struct Weights {
    int input = 0;
    cpu::PanelLayout layout;
    bool is_transposed = false;
  };

  cpu::Recurrence recurrence;
  int64_t temporary_floats = 0;
  Values inputs;
  std::vector<Weights> weights;
};

RecurrenceProgram write_program(const Node& scan, const GatedStep& step);

}  // namespace trueshape::passes

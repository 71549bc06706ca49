#pragma once

#include "check/bound_model.h"

namespace trueshape::checking {

enum class InputBlame : uint8_t {
  kNone,
  kPossible,  // other sizes would work, but the model itself declares these
  kCertain,   // the user chose these sizes, and others work
};

// If other sizes for an input would remove `fault`, rewrites its `finding` to blame that input, or
// the `data` for it, and to say which sizes work. `program` is the lowering that has the fault.
InputBlame blame_input_size(const BoundModel& bound_model, const Program& program,
                            const Fault& fault, std::span<const InputData> data, Finding& finding);

}  // namespace trueshape::checking

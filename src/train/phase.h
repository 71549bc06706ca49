#pragma once

#include <cstdint>

namespace trueshape::train {

// What an EpochLoop wants of its caller.
enum class Phase : uint8_t {
  kReady,       // nothing, since it has not begun
  kTraining,    // the batches of one epoch
  kValidating,  // the batches to validate on
  kEpochEnded,  // a look at the epoch's figures
  kFinished,    // nothing more, since its driver holds the result
};

}  // namespace trueshape::train

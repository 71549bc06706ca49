#pragma once

#include <cstdint>

namespace trueshape::train {

// The phase of an EpochLoop, which tells the caller what to do next.
enum class Phase : uint8_t {
  kReady,       // the loop has not begun
  kTraining,    // give the driver the batches of one epoch
  kValidating,  // give the driver the validation batches
  kEpochEnded,  // the epoch's figures can be read
  kFinished,    // the loop is over, and its driver holds the result
};

}  // namespace trueshape::train

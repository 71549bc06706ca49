// A chain of elementwise operations, run on tiles that stay in the first-level cache. Each step is
// a plain vector loop, so interpreting costs little and the chain reads and writes memory once.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "engine/cpu/view.h"

namespace trueshape::cpu {

// An operation on the operands x, y and z, with constants p. True is 1 and false is 0.
enum class Operation : uint8_t {
  kCopy,
  kNegate,
  kNot,
  kAbs,
  kSign,
  kFloor,
  kCeil,
  kRound,
  kSqrt,
  kRsqrt,
  kExp,
  kLog,
  kSigmoid,
  kTanh,
  kErf,
  kErfc,
  kElu,
  kSoftplus,
  kSwish,  // x * sigmoid(x)
  kRamp,   // clamp(x + p[0], p[1], p[2]) * p[3]
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMaximum,
  kMinimum,
  kLess,
  kLessEqual,
  kEqual,
  kNotEqual,
  kLeaky,        // x > 0 ? x : x * y
  kRampTimes,    // ramp(x) * y, as in hard-swish
  kMultiplyAdd,  // x * y + z, rounded twice as the separate ops would
  kSelect,       // x != 0 ? y : z
};

struct Formula {
  static constexpr int kMaxInputs = 12;
  static constexpr int kMaxSteps = 32;

  struct Step {
    Operation operation = Operation::kCopy;
    // Values are numbered: first the inputs, then the steps' results.
    std::array<uint8_t, 3> operands = {};
    std::array<float, 4> constants = {};
  };

  int inputs = 0;
  std::vector<Step> steps;  // the last gives the result
};

using Views = std::array<View, Formula::kMaxInputs>;

// Runs on the calling thread. The inputs' column strides are 0 or 1. The output may be an input.
void run(const Formula& formula, const Views& inputs, int64_t rows, int64_t columns, float* out,
         int64_t out_stride);

}  // namespace trueshape::cpu

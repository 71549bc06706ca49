#pragma once

#include <map>
#include <mutex>
#include <random>
#include <string>

#include "trueshape/tensor.h"

namespace trueshape {

// What outlives a run. All the plans of one model share it, one run at a time.
// NOLINTNEXTLINE(bugprone-random-generator-seed): a run repeats unless it is given another seed
struct State {
  // The variables that change, by Variable::key. Each is read from the model when first needed.
  std::map<std::string, Tensor, std::less<>> variables;
  std::mt19937_64 random;
  // Held during any run that uses the variables or the random generator.
  std::mutex mutex;
};

}  // namespace trueshape

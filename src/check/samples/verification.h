// The test that a converted or repaired model must pass before it is given to the user.
#pragma once

#include "check/samples/reference.h"

namespace trueshape {

// A model that is to compute what its source does.
struct Candidate {
  const ModelFile& model;
  // The options that select the candidate's counterparts of the source's inputs and outputs.
  LowerOptions part;
  // The model with quantised weights, if any. Its outputs may differ more, but must stay finite.
  const ModelFile* quantized = nullptr;
  // Whether the outputs are expected to change. The difference is then measured, but is no error.
  bool may_differ = false;
  // Whether the candidate has new input shapes, and so may reject the source's data.
  bool may_refuse = false;
};

struct Verification {
  // An error if the candidate is wrong, or a warning that says why it could not be compared.
  std::vector<Finding> findings;
  std::optional<double> difference;
  std::optional<double> quantization_error;
};

// Runs both models on generated data and on `given`, if any. The source runs as its own framework
// would run it, and the candidate as the program that loads it will.
Verification verify(const checking::BoundModel& source, const Candidate& candidate,
                    std::optional<int> threads, const checking::Sample& given = {});

}  // namespace trueshape

// The one test that a model passes before it is handed over in place of another.
#pragma once

#include "check/samples/reference.h"

namespace trueshape {

// A model that is to compute what its source does.
struct Candidate {
  const ModelFile& model;
  // What to ask of it for the source's inputs and outputs.
  LowerOptions part;
  // The same with quantised weights, which may stray further but must stay finite.
  const ModelFile* quantized = nullptr;
  // Whether it is meant to compute something else, so that the difference is only measured.
  bool may_differ = false;
  // Whether it was made for other shapes than the source's, and so need not take the same data.
  bool may_refuse = false;
};

struct Verification {
  // An error if the candidate is wrong, and a warning that says why if it could not be compared.
  std::vector<Finding> findings;
  std::optional<double> difference;
  std::optional<double> quantization_error;
};

// Runs both on made-up data and on `given`, if there is any: the source as its own framework would,
// and the candidate as the program that loads it will.
Verification verify(const checking::BoundModel& source, const Candidate& candidate,
                    std::optional<int> threads, const checking::Sample& given = {});

}  // namespace trueshape

// Writes runs of steps such as `x / 127.5 - 1` as one Rescaling layer each.
#pragma once

#include "convert/layers/lambdas/network.h"

namespace trueshape::converting {

// `scale * x + offset`. Each has one number, or one for each channel.
struct Affine {
  std::vector<double> scale = {1};
  std::vector<double> offset = {0};
};

class Rescalings {
 public:
  explicit Rescalings(Network& network) : network_(network) {}

  // Returns nothing unless the step only scales and shifts a tensor, or casts it to floats.
  std::optional<Source> add(const Step& step);

 private:
  struct Run {
    Source input;
    Affine affine;
  };

  Network& network_;
  std::map<int, Run> runs_;  // by the ids of their results
};

}  // namespace trueshape::converting

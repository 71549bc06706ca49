#pragma once

#include "trueshape/options.h"
#include "trueshape/report.h"

namespace trueshape {

struct DiffOptions : Options {
  // The largest difference, over a tensor's largest value, that counts as none. By default 1e-4,
  // and 2e-2 against half floats.
  std::optional<double> tolerance;
  std::optional<int> threads;
};

struct Comparison {
  // Of the first side. Where the two part, it has an `outputs-differ` error.
  Report report;
  int64_t tensors_agreeing = 0;
  // Over the outputs that both sides have.
  double largest_difference = 0;
};

// Runs two models on `inputs`, or on made-up ones, and finds the first tensor where they part.
// Either may instead be an .npz or JSON file of named tensors that were recorded elsewhere.
Comparison diff(const std::filesystem::path& first, const std::filesystem::path& second,
                const DiffOptions& options = {}, std::span<const Data> inputs = {});

// Likewise for one model and itself with every tensor that it computes stored as half floats.
Comparison diff_half_precision(const std::filesystem::path& model, const DiffOptions& options = {},
                               std::span<const Data> inputs = {});

}  // namespace trueshape

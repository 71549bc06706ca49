#pragma once

#include "trueshape/options.h"
#include "trueshape/report.h"

namespace trueshape {

struct DiffOptions : Options {
  // The largest difference that still counts as equal, relative to a tensor's largest value. The
  // default is 1e-4, or 2e-2 for diff_half_precision.
  std::optional<double> tolerance;
  std::optional<int> threads;
};

struct Comparison {
  // The report on the first model. It has an `outputs-differ` error if the two sides differ.
  Report report;
  int64_t tensors_agreeing = 0;
  // The largest relative difference among the outputs that both sides have.
  double largest_difference = 0;
};

// Runs two models on `inputs`, or on generated data, and finds the first tensor that differs.
// Either path may instead be an .npz or JSON file of named tensors that were recorded elsewhere.
Comparison diff(const std::filesystem::path& first, const std::filesystem::path& second,
                const DiffOptions& options = {}, std::span<const Data> inputs = {});

// Like `diff`, but compares a model with itself when all computed tensors are half floats.
Comparison diff_half_precision(const std::filesystem::path& model, const DiffOptions& options = {},
                               std::span<const Data> inputs = {});

}  // namespace trueshape

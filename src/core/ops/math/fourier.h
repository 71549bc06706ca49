// Discrete Fourier transforms along the last axis.
#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

// Transforms between a signal of `length` elements and its complex64 spectrum. The spectrum of a
// real signal, which is float32, has length / 2 + 1 bins.
struct Fourier final : Op {
  Fourier(const Dim& length, bool is_inverse, bool is_real)
      : length(length), is_inverse(is_inverse), is_real(is_real) {}

  std::string_view name() const override { return "Fourier"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;

  Dim length;
  bool is_inverse;
  bool is_real;
};

// A float32 signal gives half a spectrum, and a complex64 signal a whole one.
Value fft(Value signal);
Value inverse_fft(Value spectrum);
Value inverse_real_fft(Value half_spectrum, const Dim& length);

// The bins in half a spectrum.
Dim bin_count(const Dim& length);

}  // namespace trueshape::ops

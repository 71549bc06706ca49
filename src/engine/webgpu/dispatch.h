#pragma once

#include <array>
#include <string>

#include "core/ir/op.h"

namespace trueshape::gpu {

// What every WebGPU device grants a shader. One of them is for its result.
constexpr int kMostBuffers = 8;

// One run of a WGSL shader, in place of one or more core ops. The shader reads the node's inputs
// from its first buffers and writes the last. A bool is 0 or 1 in a float there.
struct Dispatch final : Op {
  std::string_view name() const override { return label; }
  Types infer(Graph&, Inputs) const override { return {type}; }
  // The CPU passes over it: see Timetable.
  void evaluate(Evaluation&) const override {}
  Purity purity() const override { return Purity::kVolatile; }

  std::string label;
  Type type;
  std::string source;
  std::array<int64_t, 2> workgroups = {};
};

}  // namespace trueshape::gpu

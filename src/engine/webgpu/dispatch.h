#pragma once

#include <array>
#include <string>

#include "core/ir/op.h"

namespace trueshape::webgpu {

// The number of buffers that every WebGPU device allows a shader. One of them holds the result.
constexpr int kMostBuffers = 8;

// One run of a WGSL shader, in place of one or more core ops. The shader reads the node's inputs
// from its first buffers and writes to the last. A bool is stored as the float 0 or 1.
struct Dispatch final : Op {
  std::string_view name() const override { return label; }
  Types infer(Graph&, Inputs) const override { return {type}; }
  // The CPU does nothing for this op. GpuSchedule says when the GPU runs it.
  void evaluate(Evaluation&) const override {}
  Purity purity() const override { return Purity::kVolatile; }

  std::string label;
  Type type;
  std::string source;
  std::array<int64_t, 2> workgroups = {};
};

}  // namespace trueshape::webgpu

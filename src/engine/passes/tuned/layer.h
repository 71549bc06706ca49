// A convolution or a dense layer, with all that has been fused into it.
#pragma once

#include <memory>
#include <vector>

#include "core/base/stored_tensor.h"
#include "engine/cpu/convolution/bottleneck.h"
#include "engine/passes/tuned/tuned_op.h"

namespace trueshape::passes {

// The members that refer to inputs hold indices into the tuned op's inputs.
struct Layer {
  enum class Kind : uint8_t { kDense, kConv, kDepthwise, kTransposed };
  static constexpr int kAbsent = -1;
  static constexpr int kMaxParts = 32;

  // An operand of the formula, as a view of the result's rows and channels.
  struct Operand {
    int input;
    int64_t row_stride;
    int64_t column_stride;
  };

  Kind kind = Kind::kDense;
  ops::Windows windows;
  int64_t groups = 1;
  int64_t input_channels = 0;
  int64_t output_channels = 0;
  bool weights_are_transposed = false;  // of a dense layer
  int winograd_tile = 0;

  // The image is the op's first `parts` inputs, joined along the channels.
  int parts = 1;
  int gate = kAbsent;
  // Weights that change are packed in every run, and constant ones by pack_weights().
  int changing_weights = kAbsent;
  std::shared_ptr<std::byte> packed;
  StoredTensor weights;  // kept only for when Winograd's method has to fall back

  std::vector<float> scales;  // of the output channels, folded into the weights; may be empty
  std::vector<float> bias;    // may be empty
  int residual = kAbsent;
  float low = cpu::Epilogue().low;
  float high = cpu::Epilogue().high;
  cpu::Formula formula;  // may have no steps
  std::vector<Operand> operands;

  // For a transposed convolution, `extents` are those of the output, and the result is the forward
  // convolution that it is the transpose of.
  cpu::Convolution convolution(std::span<const int64_t> extents) const;
  int64_t packed_bytes() const;
  // Packs `stored` into `packed`, which must already be allocated.
  void pack_weights(cpu::Workspace& workspace, const StoredTensor& stored);
};

TunedOp tune_layer(Layer layer);

// A depthwise layer with the layers around it, of which either or both may be missing.
TunedOp tune_bottleneck(std::optional<Layer> expand, Layer depthwise, std::optional<Layer> project);

}  // namespace trueshape::passes

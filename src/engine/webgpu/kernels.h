// The WGSL kernels. Each adds the dispatches for one core op, and returns their result.
#pragma once

#include "core/ops/core.h"
#include "core/ops/image/resize.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/normalize.h"
#include "core/ops/nn/pool.h"
#include "engine/webgpu/shader.h"

namespace trueshape::webgpu {

// products.cpp
Value add_kernel(const ops::MatMul& op, Node& node, Epilogue epilogue);
Value add_kernel(const ops::Conv& op, Node& node, Epilogue epilogue);
Value add_kernel(const ops::ConvTranspose& op, Node& node, Epilogue epilogue);

// windows.cpp
Value add_kernel(const ops::Pool& op, Node& node, Epilogue epilogue);
Value add_kernel(const ops::Resize& op, Node& node, Epilogue epilogue);
Value add_depthwise(const ops::Conv& op, Node& node, Epilogue epilogue);
// Declares TAPS and `source(pixel, tap)` in the shader. That function returns the input pixel that
// a tap of the output's `pixel` reads, or NOWHERE for padding. `wide` and `narrow` are the input
// and the output of the forward op, even if `is_transposed`.
void declare_windows(Shader& shader, const ops::Windows& windows, Value wide, Value narrow,
                     bool is_transposed = false);

// reductions.cpp
bool has_kernel(const ops::Reduce& op);
Value add_kernel(const ops::Reduce& op, Node& node, Epilogue epilogue);
Value add_kernel(const ops::Softmax& op, Node& node, Epilogue epilogue);

// movement.cpp
Value add_kernel(const ops::Transpose& op, Node& node, Epilogue epilogue);
Value add_kernel(const ops::Slice& op, Node& node, Epilogue epilogue);
Value add_kernel(const ops::Broadcast& op, Node& node, Epilogue epilogue);
Value add_kernel(const ops::Concat& op, Node& node, Epilogue epilogue);
Value add_kernel(const ops::Pad& op, Node& node, Epilogue epilogue);
// Adds a kernel that only broadcasts `first` and runs the epilogue on it.
Value add_elementwise(Value first, Epilogue epilogue);
// Returns `x` with its last two axes exchanged.
Value transposed_matrices(Value x);

// The most buffers that the node's kernel reads.
int buffers_read_by(const Node& node);

}  // namespace trueshape::webgpu

#include "core/ops/array/bitcast.h"

#include <algorithm>

#include "core/ops/core.h"

namespace trueshape::ops {

Types Bitcast::infer(Graph& graph, Inputs in) const {
  const Value x = in[0];
  require_number(x, "the input");
  if (!is_plain(to) || to == DType::kBool) fail(Code::kInvalidOp, "cannot read bytes as {}", to);
  const auto from_width = static_cast<int64_t>(size_of(x.dtype()));
  const auto to_width = static_cast<int64_t>(size_of(to));
  Shape shape = x.shape();
  if (from_width > to_width) shape.emplace_back(from_width / to_width);
  if (from_width < to_width) {
    graph.require_equal(x.dim(-1), to_width / from_width,
                        "the last axis has {0} elements, and {1} make one of the wider type");
    shape.pop_back();
  }
  return {{to, std::move(shape)}};
}

void Bitcast::evaluate(Evaluation& call) const {
  std::copy_n(call.input().data<std::byte>(), call.input().byte_size(),
              call.output().mutable_data<std::byte>());
}

Value bitcast(Value x, DType to) {
  return x.dtype() == to ? x : x.graph().add(Bitcast(to), {x}).output();
}

Value make_complex(Value real, Value imaginary) {
  const Shape shape = broadcast_shapes(real.graph(), real.shape(), imaginary.shape());
  const Value pairs = stack({broadcast_to(real, shape), broadcast_to(imaginary, shape)}, -1);
  if (pairs.dtype() != DType::kFloat32) {
    fail(Code::kUnsupportedOp, "complex numbers of {} are not supported", pairs.dtype());
  }
  return bitcast(pairs, DType::kComplex64);
}

Value real_part(Value x) {
  return x.dtype() == DType::kComplex64 ? take(bitcast(x, DType::kFloat32), -1, 0) : x;
}

// Computed from the ratio of the parts, since their squares might overflow or underflow.
Value magnitude(Value x) {
  const Value real = abs(real_part(x));
  const Value imaginary = abs(imaginary_part(x));
  const Value larger = maximum(real, imaginary);
  const Value ratio = select(equal(real, imaginary), 1, minimum(real, imaginary) / larger);
  return larger * sqrt(square(ratio) + 1);
}

Value imaginary_part(Value x) {
  return x.dtype() == DType::kComplex64 ? take(bitcast(x, DType::kFloat32), -1, 1) : zeros_like(x);
}

}  // namespace trueshape::ops

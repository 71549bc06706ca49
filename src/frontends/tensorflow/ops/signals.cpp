// The Fourier transforms, over the last one, two or three axes.
#include "core/ops/core.h"
#include "core/ops/math/fourier.h"
#include "core/ops/routine.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

int axes_of(const OpCall& call) {
  const int axes = call.op().ends_with('D') ? call.op().end()[-2] - '0' : 1;
  require_min_rank(call[0], axes, "the input");
  // Reading "Tcomplex" reports complex128 as unsupported.
  call.dtype("Tcomplex", DType::kComplex64);
  return axes;
}

// Transforms along the axes from `first` to `last`, which count from the end.
Value along_axes(Value x, int first, int last, Value (*transform)(Value)) {
  ops::require_type(x, DType::kComplex64, "the input");
  for (int axis = first; axis <= last; ++axis) {
    x = ops::move_axis(transform(ops::move_axis(x, axis, -1)), -1, axis);
  }
  return x;
}

Shape lengths_of(const OpCall& call) {
  Shape lengths = shape_operand(call[1], "the lengths");
  if (std::ssize(lengths) != axes_of(call)) {
    fail(Code::kShapeMismatch, "the transform needs {}, not {}", count_of(axes_of(call), "length"),
         lengths);
  }
  return lengths;
}

// Crops the last axes to `sizes`. An empty axis is filled with zeros.
Value cut_to(Value x, const Shape& sizes) {
  for (int64_t axis = -std::ssize(sizes); axis < 0; ++axis) {
    const Dim& size = sizes.end()[axis];
    if (x.dim(axis) == 0) {
      Shape shape = x.shape();
      shape.end()[axis] = size;
      x = ops::full(x.graph(), x.dtype(), shape, 0);
    }
    x.graph().require_at_least(x.dim(axis), size, "the transform needs {1} elements, not {0}");
    x = ops::narrow(x, axis, 0, size);
  }
  return x;
}

Value real_transform(const OpCall& call) {
  const Shape lengths = lengths_of(call);
  ops::require_type(call[0], DType::kFloat32, "the input");
  return along_axes(ops::fft(cut_to(call[0], lengths)), -axes_of(call), -2, ops::fft);
}

Value inverse_real_transform(const OpCall& call) {
  Shape sizes = lengths_of(call);
  const Dim length = std::exchange(sizes.back(), ops::bin_count(sizes.back()));
  const Value rows = along_axes(cut_to(call[0], sizes), -axes_of(call), -2, ops::inverse_fft);
  return ops::inverse_real_fft(rows, length);
}

}  // namespace

void add_signal_ops(OpTable& table) {
  table.add("FFT FFT2D FFT3D",
            [](const OpCall& call) { return along_axes(call[0], -axes_of(call), -1, ops::fft); });
  table.add("IFFT IFFT2D IFFT3D", [](const OpCall& call) {
    return along_axes(call[0], -axes_of(call), -1, ops::inverse_fft);
  });
  table.add("RFFT RFFT2D RFFT3D", real_transform);
  table.add("IRFFT IRFFT2D IRFFT3D", inverse_real_transform);
}

}  // namespace trueshape::tensorflow

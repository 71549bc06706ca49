// The attributes that TensorFlow's convolutions and poolings share.
#pragma once

#include "core/ops/nn/window.h"
#include "frontends/tensorflow/op_call.h"

namespace trueshape::tensorflow {

// An op's `data_format`, and conversions between it and the core's channels-last order.
class DataFormat {
 public:
  explicit DataFormat(const OpCall& call);

  int channel_axis() const { return channels_first_ ? 1 : -1; }

  Value to_core(Value x) const;
  Shape to_core(Shape sizes) const;
  std::vector<int64_t> to_core(std::vector<int64_t> per_axis) const;
  Value from_core(Value x) const;

 private:
  bool channels_first_;
};

// The spatial part of a setting that has a number for every axis, and 1 for batch and channels.
std::vector<int64_t> spatial_part(const OpCall& call, std::vector<int64_t> per_axis, int axes,
                                  std::string_view role);

// Windows of size 1 with these spatial strides, and the op's `padding` and `explicit_paddings`.
ops::Windows padded_windows(const OpCall& call, const std::vector<int64_t>& strides);

// Every window of a channels-last tensor, as [batch, positions..., taps, channels]. A tap that
// falls on padding holds `filler`.
Value unfold(Value x, const ops::Windows& windows, Value filler);

// A scalar that no element of `x` is below: the padding that a maximum ignores.
Value lowest_like(Value x);

}  // namespace trueshape::tensorflow

#include "engine/cpu/convert.h"

#include "core/base/half.h"

namespace trueshape::cpu {
namespace {

using Converter = void (*)(Range, const void*, void*);

template <class From, class To, auto kConvert>
void convert_range(Range range, const void* input, void* output) {
  const From* __restrict from = static_cast<const From*>(input);
  To* __restrict to = static_cast<To*>(output);
  // Compilers vectorise a loop of a fixed length even at -O2.
  constexpr int kAtOnce = 16;
  int64_t i = range.begin;
  for (; i + kAtOnce <= range.end; i += kAtOnce) {
    To converted[kAtOnce];
    for (int k = 0; k < kAtOnce; ++k) converted[k] = kConvert(from[i + k]);
    for (int k = 0; k < kAtOnce; ++k) to[i + k] = converted[k];
  }
  for (; i < range.end; ++i) to[i] = kConvert(from[i]);
}

template <class From, class To>
To convert_scalar(From value) {
  return static_cast<To>(value);
}

template <class From, class To = float>
constexpr Converter kPlain = convert_range<From, To, convert_scalar<From, To>>;

Converter find_converter(DType from, DType to) {
  using enum DType;
  if (from == kFloat32) {
    if (to == kFloat16) return convert_range<float, uint16_t, narrow_to_float16>;
    if (to == kBFloat16) return convert_range<float, uint16_t, narrow_to_bfloat16>;
    return to == kBool ? kPlain<float, bool> : nullptr;
  }
  if (to != kFloat32) return nullptr;
  if (from == kFloat16) return convert_range<uint16_t, float, widen_float16>;
  if (from == kBFloat16) return convert_range<uint16_t, float, widen_bfloat16>;
  if (from == kUInt8 || from == kBool) return kPlain<uint8_t>;
  if (from == kInt32) return kPlain<int32_t>;
  return from == kFloat64 ? kPlain<double> : nullptr;
}

}  // namespace

bool can_convert(DType from, DType to) { return find_converter(from, to) != nullptr; }

void convert(Workspace& workspace, DType from, DType to, int64_t count, const void* input,
             void* output) {
  const Converter converter = find_converter(from, to);
  workspace.run_ranges(count, static_cast<Cycles>(count),
                       [&](Range range) { converter(range, input, output); });
}

}  // namespace trueshape::cpu

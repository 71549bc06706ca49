#include "engine/cpu/random.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/random.cpp"
#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToUnsigned<Floats> kWords;
using Words = hn::Vec<decltype(kWords)>;

HWY_INLINE Words word(uint64_t value) { return hn::Set(kWords, static_cast<uint32_t>(value)); }

// The last step of MurmurHash3: each bit of the input flips each bit of the result half the time.
HWY_INLINE Words mixed(Words x) {
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<16>(x)), word(0x85EBCA6B));
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<13>(x)), word(0xC2B2AE35));
  return hn::Xor(x, hn::ShiftRight<16>(x));
}

void draw_range(uint64_t key, int64_t first, Range range, float* output) {
  for_each_vector(range.size(), [&](int64_t i, auto lanes) HWY_ATTR {
    const Words position = hn::Iota(kWords, 0) + word(key + first + range.begin + i);
    const Words bits = hn::ShiftRight<8>(mixed(hn::Xor(mixed(position), word(key >> 32))));
    const Vector whole = hn::ConvertTo(kFloats, hn::BitCast(hn::RebindToSigned<Floats>(), bits));
    lanes.store(whole * splat(0x1p-24F), output + range.begin + i);
  });
}

}  // namespace
}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::cpu {

void draw_uniform(Workspace& workspace, uint64_t key, int64_t count, float* output, int64_t first) {
  workspace.run_ranges(count, count, [&](Range range) {
    TRUESHAPE_DISPATCH(draw_range)(key, first, range, output);
  });
}

}  // namespace trueshape::cpu
#endif

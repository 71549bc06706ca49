// Compiles the including file once per instruction set, and gives it the vector types and helpers.
//
// A kernel file defines HWY_TARGET_INCLUDE as its own path, includes this header, and puts its
// vector code in namespace HWY_NAMESPACE. Under `#if HWY_ONCE` it defines the plain functions that
// call that code through TRUESHAPE_DISPATCH.

// Older x86 sets are too rare to be worth their compile time, and register tiles need vectors whose
// size is known when compiling, which rules out SVE and RISC-V.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)

// Every AArch64 processor has NEON, so dispatch is static. If Highway could detect the processor,
// it would compile for the AES extension, which GCC does not apply to implicit constructors.
#ifdef __aarch64__
#define HWY_COMPILE_ONLY_STATIC
#define TOOLCHAIN_MISS_SYS_AUXV_H
#endif

#include <algorithm>
#include <cstdint>
#include <utility>

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "engine/cpu/simd_target.h"

#ifndef TRUESHAPE_DISPATCH
#define TRUESHAPE_DISPATCH(function)                                                    \
  ::trueshape::cpu::dispatch(&HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX2(function), \
                             HWY_CHOOSE_AVX3(function))

// Loops over a register tile must be fully unrolled, or the tile would live in memory.
#define TRUESHAPE_UNROLL _Pragma("GCC unroll 32")

namespace trueshape::cpu {

template <class Function>
Function dispatch(Function baseline, decltype(baseline) avx2, decltype(baseline) avx512) {
  const SimdTarget target = simd_target();
  if (target == SimdTarget::kAvx512 && avx512) return avx512;
  return target != SimdTarget::kBaseline && avx2 ? avx2 : baseline;
}

}  // namespace trueshape::cpu
#endif

#if defined(TRUESHAPE_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TRUESHAPE_SIMD_INL
#undef TRUESHAPE_SIMD_INL
#else
#define TRUESHAPE_SIMD_INL
#endif

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
constexpr Floats kFloats;
constexpr int64_t kLanes = HWY_LANES(float);

constexpr bool kIsAvx512 = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX3_DL;
constexpr bool kIsX86 = kIsAvx512 || HWY_TARGET == HWY_AVX2;

HWY_INLINE Vector splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vector zeros() { return hn::Zero(kFloats); }

// a * b + c, rounded once where the processor can.
HWY_INLINE Vector multiply_add(Vector a, Vector b, Vector c) {
#ifdef __wasm_relaxed_simd__
  return Vector{wasm_f32x4_relaxed_madd(a.raw, b.raw, c.raw)};
#else
  return hn::MulAdd(a, b, c);
#endif
}

// Calls `body(i)` for each i below kCount. Unlike an unrolled loop, this makes `i` a constant early
// enough for GCC to keep a two-dimensional tile in registers.
template <int kCount, class Body>
HWY_INLINE void unrolled(const Body& body) {
  if constexpr (kCount > 0) {
    unrolled<kCount - 1>(body);
    body(std::integral_constant<int, kCount - 1>());
  }
}

// Stores fewer lanes than `tag` has, by halves: AVX2's masked store is slow on AMD's cores.
template <class Tag>
HWY_INLINE void store_first([[maybe_unused]] Tag tag, [[maybe_unused]] hn::Vec<Tag> value,
                            [[maybe_unused]] int64_t count, [[maybe_unused]] float* to) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (constexpr int64_t kHalf = hn::MaxLanes(Tag()) / 2; kHalf > 0) {
    const hn::Half<Tag> half;
    auto rest = hn::LowerHalf(half, value);
    if ((count & kHalf) != 0) {
      hn::StoreU(rest, half, to);
      rest = hn::UpperHalf(half, value);
    }
    store_first(half, rest, count, to + (count & kHalf));
  }
#endif
}

// Kernels touch no memory beyond their operands, so each access goes through one of two kinds of
// lanes: all of a vector, or only its first few.
struct AllLanes {
  static HWY_INLINE Vector load(const float* from) { return hn::LoadU(kFloats, from); }
  static HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, kFloats, to); }
  static HWY_INLINE Vector or_else(Vector value, Vector /*filler*/) { return value; }
};

class FirstLanes {
 public:
  // `count` is at most kLanes.
  HWY_INLINE explicit FirstLanes(int64_t count)
      : mask_(hn::FirstN(kFloats, count)), count_(count) {}

  // The other lanes are zero.
  HWY_INLINE Vector load(const float* from) const {
    if (!kIsAvx512 && count_ == kLanes) return AllLanes::load(from);
    if constexpr (kHasMaskedAccess) return hn::MaskedLoad(mask_, kFloats, from);
    float buffer[kLanes] = {};
    std::copy_n(from, count_, buffer);
    return AllLanes::load(buffer);
  }

  HWY_INLINE void store(Vector value, float* to) const {
    if constexpr (kIsAvx512) {
      hn::BlendedStore(value, mask_, kFloats, to);
    } else if (count_ == kLanes) {
      AllLanes::store(value, to);
    } else {
      store_first(kFloats, value, count_, to);
    }
  }

  // `value` in these lanes and `filler` in the others.
  HWY_INLINE Vector or_else(Vector value, Vector filler) const {
    return hn::IfThenElse(mask_, value, filler);
  }

 private:
  static constexpr bool kHasMaskedAccess = kIsX86 || kLanes == 1;

  hn::Mask<Floats> mask_;
  int64_t count_;
};

// Calls `body(offset, lanes)` for each vector of `count` floats.
template <class Body>
HWY_INLINE void for_each_vector(int64_t count, const Body& body) {
  int64_t offset = 0;
  for (; offset + kLanes <= count; offset += kLanes) body(offset, AllLanes());
  if constexpr (kLanes > 1) {
    if (offset < count) body(offset, FirstLanes(count - offset));
  }
}

// The same for a long body, which is compiled only once on AVX-512, where masks cost nothing.
template <class Body>
HWY_INLINE void for_each_vector_compact(int64_t count, const Body& body) {
  if constexpr (kIsAvx512) {
    for (int64_t offset = 0; offset < count; offset += kLanes) {
      body(offset, FirstLanes(std::min(count - offset, kLanes)));
    }
  } else {
    for_each_vector(count, body);
  }
}

// These two keep a NaN in `x`, as TensorFlow's activations do. On x86 that is what the instruction
// does with its second operand, and in WebAssembly with its first.
#if HWY_TARGET == HWY_WASM
HWY_INLINE Vector at_least(Vector x, Vector low) { return Vector{wasm_f32x4_pmax(x.raw, low.raw)}; }
HWY_INLINE Vector at_most(Vector x, Vector high) {
  return Vector{wasm_f32x4_pmin(x.raw, high.raw)};
}
#else
HWY_INLINE Vector at_least(Vector x, Vector low) {
  return kIsX86 ? hn::Max(low, x) : hn::IfThenElse(x < low, low, x);
}
HWY_INLINE Vector at_most(Vector x, Vector high) {
  return kIsX86 ? hn::Min(high, x) : hn::IfThenElse(x > high, high, x);
}
#endif
HWY_INLINE Vector clamp(Vector x, Vector low, Vector high) {
  return at_most(at_least(x, low), high);
}

// NaN if either operand is.
HWY_INLINE Vector maximum(Vector a, Vector b) {
  return hn::IfThenElse(hn::IsNaN(b), b, at_least(a, b));
}
HWY_INLINE Vector minimum(Vector a, Vector b) {
  return hn::IfThenElse(hn::IsNaN(b), b, at_most(a, b));
}

HWY_INLINE float sum_of_lanes(Vector x) { return hn::GetLane(hn::SumOfLanes(kFloats, x)); }

// The address is only a hint and need not be valid.
HWY_INLINE void prefetch(uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not leave its array
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
}

}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

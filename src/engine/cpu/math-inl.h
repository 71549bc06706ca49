// Elementary functions of vectors, good to a few units in the last place, with NaN and infinity
// as in the standard library. Include it after simd-inl.h.

#include <limits>
#include <numbers>

#if defined(TRUESHAPE_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TRUESHAPE_MATH_INL
#undef TRUESHAPE_MATH_INL
#else
#define TRUESHAPE_MATH_INL
#endif

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {

constexpr hn::RebindToSigned<Floats> kIntegers;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

// The highest coefficient comes first.
template <class... Rest>
HWY_INLINE Vector polynomial(Vector x, float highest, Rest... rest) {
  Vector sum = splat(highest);
  ((sum = multiply_add(sum, x, splat(rest))), ...);
  return sum;
}

HWY_INLINE Vector round_to_even(Vector x) {
  const Vector whole = splat(0x1p23F);  // floats this large have no fraction
  return hn::IfThenElse(hn::Abs(x) < whole, hn::CopySignToAbs(hn::Abs(x) + whole - whole, x), x);
}

// x = n ln 2 + r, with |r| at most half of ln 2, so that e^x = 2^n e^r.
struct Reduced {
  Vector power;  // 2^n, or 2^-n if `sign` is -1: zero at 2^-127 and infinity at 2^128
  Vector r;

  // sign * x must lie within [-88, 89].
  HWY_INLINE explicit Reduced(Vector x, float sign = 1) {
    // Adding 1.5 * 2^23 rounds to a whole number and leaves it, biased, in the lowest bits.
    const Vector shifter = splat(0x1.8p23F + 127);
    const Vector shifted = multiply_add(x, splat(sign * std::numbers::log2e_v<float>), shifter);
    const Vector n = shifted - shifter;
    // ln 2 in two parts, the first short enough for its products to be exact.
    constexpr float kHigh = 355.0F / 512;
    constexpr auto kLow = static_cast<float>(std::numbers::ln2 - kHigh);
    r = hn::NegMulAdd(n, splat(sign * kLow), hn::NegMulAdd(n, splat(sign * kHigh), x));
    power = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kIntegers, shifted)));
  }

  // e^r - 1
  HWY_INLINE Vector rest() const {
    return r * polynomial(r, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F);
  }
};

// Overflows a little early, above 88.37, and gives zero for what would be subnormal.
HWY_INLINE Vector quick_exp(Vector x) {
  const Reduced reduced(clamp(x, splat(-88), splat(89)));
  return (reduced.rest() + splat(1)) * reduced.power;
}

HWY_INLINE Vector exp(Vector x) {
  const auto large = x > splat(64);
  const Vector result = quick_exp(hn::IfThenElse(large, x - splat(1), x));
  return hn::IfThenElse(large, result * splat(std::numbers::e_v<float>), result);
}

// For x up to 88.
HWY_INLINE Vector expm1(Vector x) {
  const Reduced reduced(at_least(x, splat(-88)));
  return multiply_add(reduced.rest(), reduced.power, reduced.power - splat(1));
}

HWY_INLINE Vector log(Vector x) {
  // Writes x as 2^n m, with m between the square roots of 1/2 and 2. The logarithm of m is then
  // computed as 2 atanh((m - 1) / (m + 1)).
  const auto subnormal = x < splat(std::numeric_limits<float>::min());
  const auto bits = hn::BitCast(kIntegers, hn::IfThenElse(subnormal, x * splat(0x1p23F), x));
  const auto n =
      hn::ShiftRight<23>(bits - hn::BitCast(kIntegers, splat(std::numbers::sqrt2_v<float> / 2)));
  const Vector m = hn::BitCast(kFloats, bits - hn::ShiftLeft<23>(n));
  const Vector s = (m - splat(1)) / (m + splat(1));
  const Vector result =
      multiply_add(hn::ConvertTo(kFloats, n) - hn::IfThenElseZero(subnormal, splat(23)),
                   splat(std::numbers::ln2_v<float>),
                   s * polynomial(s * s, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2.0F));
  const Vector not_positive = hn::IfThenElse(x == zeros(), splat(-kInfinity), hn::NaN(kFloats));
  return hn::IfThenElse(x > zeros(), hn::IfThenElse(x < splat(kInfinity), result, x), not_positive);
}

HWY_INLINE Vector softplus(Vector x) {
  // ln(1 + small), with what rounding lost from the sum added back.
  const Vector small = quick_exp(hn::Neg(hn::Abs(x)));
  const Vector sum = splat(1) + small;
  return at_least(x, zeros()) + (log(sum) + (small - (sum - splat(1))) / sum);
}

// 1 + e^-x, for x within [-89, 88]. The polynomial is a minimax fit of e^-r, off by under 1e-7.
HWY_INLINE Vector sigmoid_divisor(Vector x) {
  const Reduced reduced(x, -1);
  return multiply_add(polynomial(reduced.r, -0.00829029089F, 0.0418981148F, -0.166676376F,
                                 0.499991482F, -0.999999707F, 1.0F),
                      reduced.power, splat(1));
}

// numerator * sigmoid(x)
HWY_INLINE Vector times_sigmoid(Vector numerator, Vector x) {
  return numerator / sigmoid_divisor(clamp(x, splat(-89), splat(88)));
}

HWY_INLINE Vector swish(Vector x) {
  // The multiply units are the bottleneck, so the bits are clamped as integers, which uses other
  // units. That loses a NaN, but the numerator still has it.
  constexpr hn::RebindToUnsigned<Floats> kUnsigned;
  const auto above = hn::Min(hn::BitCast(kUnsigned, x), hn::BitCast(kUnsigned, splat(-89)));
  const auto within = hn::Min(hn::BitCast(kIntegers, above), hn::BitCast(kIntegers, splat(88)));
  return x / sigmoid_divisor(hn::BitCast(kFloats, within));
}

HWY_INLINE Vector tanh(Vector x) {
  const Vector grown = expm1(at_most(hn::Abs(x + x), splat(20)));
  return hn::CopySignToAbs(grown / (grown + splat(2)), x);
}

// erfc(z) for z >= 0. The polynomial is a minimax fit of e^(z^2) erfc(z) / t, off by under 7e-8.
HWY_INLINE Vector erfc_of_positive(Vector z) {
  const Vector t = splat(1) / multiply_add(z, splat(0.4F), splat(1));
  return t * quick_exp(hn::Neg(z * z)) *
         polynomial(t, 0.0414324011F, -0.141198451F, 0.0858193951F, 0.0858502337F, 0.0812298887F,
                    0.192759946F, 0.202051049F, 0.226420002F, 0.225635599F);
}

HWY_INLINE Vector erfc(Vector x) {
  const Vector tail = erfc_of_positive(hn::Abs(x));
  return hn::IfThenElse(x < zeros(), splat(2) - tail, tail);
}

// A minimax rational fit, with a relative error under 4e-7. It has just passed 1 at x = 4.
HWY_INLINE Vector erf(Vector x) {
  const Vector y = clamp(x, splat(-4), splat(4));
  const Vector z = y * y;
  const Vector ratio = y *
                       polynomial(z, 2.05008246e-06F, 0.000284883514F, 0.00376564916F,
                                  0.0527488217F, 0.190407202F, 1.12837911F) /
                       polynomial(z, 3.80917081e-05F, 0.00116254343F, 0.0149692809F, 0.114109419F,
                                  0.502076745F, 1.0F);
  return clamp(ratio, splat(-1), splat(1));
}

}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

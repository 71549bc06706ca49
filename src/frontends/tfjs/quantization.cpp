#include "frontends/tfjs/quantization.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/fail.h"

namespace trueshape {
namespace {

constexpr float kLargestHalf = 65504;

const Quantization* choice_for(std::string_view name, std::span<const Quantization> choices) {
  const Quantization* named = nullptr;
  const Quantization* general = nullptr;
  for (const Quantization& choice : choices) {
    const auto matches = [&](const std::string& pattern) { return matches_glob(name, pattern); };
    if (!choice.patterns.empty() && std::ranges::none_of(choice.patterns, matches)) continue;
    const Quantization*& taken = choice.patterns.empty() ? general : named;
    if (taken && taken->dtype != choice.dtype) {
      fail_with_cause(name, Code::kUsage, "`{}` cannot be quantised to both {} and {}", name,
                      taken->dtype, choice.dtype);
    }
    taken = &choice;
  }
  return named ? named : general;
}

// Evenly spaced levels from the least value to the greatest, shifted so that zero stays zero.
template <class Quantum>
Quantized to_levels(const Tensor& weight, DType dtype) {
  constexpr double kTop = std::numeric_limits<Quantum>::max();
  const auto [least, greatest] = std::ranges::minmax(weight.values<float>());
  const double scale = least == greatest ? 1 : (double{greatest} - least) / kTop;
  const double min = least < 0 && greatest > 0 ? std::round(least / scale) * scale : least;
  Tensor codes(dtype, weight.extents());
  std::ranges::transform(weight.values<float>(), codes.mutable_data<Quantum>(), [&](float value) {
    return static_cast<Quantum>(std::clamp(std::round((value - min) / scale), 0.0, kTop));
  });
  return {codes, Json::Object{{"dtype", name_of(dtype)}, {"min", min}, {"scale", scale}}};
}

}  // namespace

std::optional<Quantized> quantize(std::string_view name, const Tensor& weight,
                                  std::span<const Quantization> choices) {
  const Quantization* choice = choice_for(name, choices);
  // A lone number is a setting, such as an epsilon, and rounding it would save nothing.
  if (!choice || weight.dtype() != DType::kFloat32 || weight.size() < 2) return std::nullopt;
  const bool is_half = choice->dtype == DType::kFloat16;
  const float limit = is_half ? kLargestHalf : std::numeric_limits<float>::max();
  const auto fits = [&](float value) { return std::abs(value) <= limit; };
  if (!std::ranges::all_of(weight.values<float>(), fits)) return std::nullopt;

  Quantized quantized =
      is_half ? Quantized{weight.cast(DType::kFloat16), Json::Object{{"dtype", "float16"}}}
      : choice->dtype == DType::kUInt8 ? to_levels<uint8_t>(weight, DType::kUInt8)
                                       : to_levels<uint16_t>(weight, DType::kUInt16);
  quantized.description.member("original_dtype") = "float32";
  return quantized;
}

bool matches_glob(std::string_view text, std::string_view pattern) {
  // On a mismatch, the latest star takes one more character.
  size_t after_star = std::string_view::npos;
  size_t resume = 0;
  size_t next = 0;
  for (size_t at = 0; at < text.size();) {
    if (next < pattern.size() && pattern[next] == '*') {
      after_star = ++next;
      resume = at;
    } else if (next < pattern.size() && (pattern[next] == '?' || pattern[next] == text[at])) {
      ++next;
      ++at;
    } else if (after_star != std::string_view::npos) {
      next = after_star;
      at = ++resume;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', next) == std::string_view::npos;
}

}  // namespace trueshape

#include "convert/layers/lambdas/rescalings.h"

#include <algorithm>
#include <cmath>

#include "frontends/keras/layers/new_layer.h"

namespace trueshape::converting {
namespace {

using Numbers = std::vector<double>;

// `(x - mean) / deviation` subtracts exactly, but loses digits as a product and a sum if the mean
// is many deviations from zero. It then stays two layers.
constexpr double kLargestMergedOffset = 16;

// Empty unless it is a number or a flat list of numbers.
Numbers flat_numbers(const keras::Operand& operand) {
  if (operand.constant.is_number()) return {operand.constant.as_number()};
  if (!operand.constant.is_array()) return {};
  Numbers numbers;
  for (const Json& item : operand.constant.as_array()) {
    if (!item.is_number()) return {};
    numbers.push_back(item.as_number());
  }
  return numbers;
}

template <class Function>
Numbers combined(const Numbers& a, const Numbers& b, Function function) {
  Numbers result(std::max(a.size(), b.size()));
  for (size_t i = 0; i < result.size(); ++i) result[i] = function(a[i % a.size()], b[i % b.size()]);
  return result;
}

bool is_within(const Numbers& numbers, double limit) {
  return std::ranges::all_of(numbers, [=](double number) { return std::abs(number) <= limit; });
}

// `position` is that of the tensor among the arguments.
std::optional<Affine> affine_of(const Step& step, size_t position) {
  if (step.is("cast")) return Affine();
  if (step.is("negative")) return Affine{.scale = {-1}};
  if (step.arguments.size() != 2) return std::nullopt;
  const Numbers numbers = flat_numbers(step.arguments[1 - position]);
  if (numbers.empty()) return std::nullopt;
  if (step.is("add")) return Affine{.offset = numbers};
  if (step.is("multiply")) return Affine{.scale = numbers};
  if (step.is("subtract") && position == 1) return Affine{{-1}, numbers};
  if (step.is("subtract")) return Affine{.offset = combined({0}, numbers, std::minus())};
  if (step.is("truediv") && position == 0) return Affine{combined({1}, numbers, std::divides())};
  return std::nullopt;
}

Affine followed_by(const Affine& first, const Affine& second) {
  return {combined(first.scale, second.scale, std::multiplies()),
          combined(combined(first.offset, second.scale, std::multiplies()), second.offset,
                   std::plus())};
}

Json setting_of(const Numbers& numbers) {
  return numbers.size() == 1 ? Json(numbers.front()) : Json::Array(numbers.begin(), numbers.end());
}

}  // namespace

std::optional<Source> Rescalings::add(const Step& step) {
  const size_t position = step.arguments.size() == 2 && !step.arguments[0].leaf ? 1 : 0;
  const Value result = step.results.front();
  if (!step.arguments[position].leaf || !is_float(result.dtype())) return std::nullopt;
  const Value x = step.arguments[position].leaf->value;
  const std::optional<Affine> affine = affine_of(step, position);
  const auto fits_floats = [](const Affine& map) {
    return is_within(map.scale, 1e30) && is_within(map.offset, 1e30);
  };
  if (!affine || !fits_floats(*affine) || x.shape() != result.shape()) return std::nullopt;

  Run run{network_.source_of(x), *affine};
  if (const auto earlier = runs_.find(x.id());
      earlier != runs_.end() && x.dtype() == result.dtype()) {
    const Affine merged = followed_by(earlier->second.affine, *affine);
    const bool is_exact_enough = is_within(earlier->second.affine.offset, 0) ||
                                 is_within(merged.offset, kLargestMergedOffset);
    if (is_exact_enough && fits_floats(merged)) run = {earlier->second.input, merged};
  }
  runs_.emplace(result.id(), run);
  return network_.add(
      keras::new_layer::rescaling(setting_of(run.affine.scale), setting_of(run.affine.offset)),
      {run.input}, result.dtype());
}

}  // namespace trueshape::converting

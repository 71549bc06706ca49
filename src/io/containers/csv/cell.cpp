#include "io/containers/csv/cell.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "core/base/from_chars.h"
#include "core/base/utf8.h"

namespace trueshape::csv {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kMinusSign = "\u2212";
constexpr size_t kNone = std::string_view::npos;

constexpr auto kMissingMarks = std::to_array<std::string_view>(
    {"nan", "na", "n/a", "#n/a", "<na>", "null", "none", "inf", "infinity", "?", "#div/0!",
     "#value!", "#ref!", "#num!", "#name?", "#null!"});

template <class T>
std::optional<T> parse_all(std::string_view text) {
  T value{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = from_chars(std::to_address(text.begin()), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

// Whether the cell's only non-ASCII characters are the full-width signs and digits of East Asia.
bool is_in_wide_digits(std::string_view cell) {
  while (!cell.empty()) {
    const char32_t character = take_character(cell).value_or(0xfffd);
    if (character >= 0x80 && (character < U'\uff0b' || character > U'\uff19')) return false;
  }
  return true;
}

}  // namespace

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::ranges::equal(a, b, {}, lower, lower);
}

std::optional<Number> parse_number(std::string_view cell) {
  if (const auto integer = parse_all<int64_t>(cell)) {
    return Number{static_cast<double>(*integer), integer};
  }
  if (const auto value = parse_all<double>(cell); value && std::isfinite(*value)) {
    return Number{.value = *value, .decimal_mark = cell.find('.') == kNone ? '\0' : '.'};
  }
  if (equal_ignoring_case(cell, "true")) return Number{1, 1};
  if (equal_ignoring_case(cell, "false")) return Number{0, 0};
  if (cell.find_first_of("+-", 1) == 1) return std::nullopt;
  if (cell.starts_with('+')) return parse_number(cell.substr(1));
  std::string respelled(cell);
  if (cell.starts_with(kMinusSign))
    return parse_number(respelled.replace(0, kMinusSign.size(), "-"));

  const size_t comma = cell.find(',');
  if (comma == kNone || cell.find('.') != kNone || cell.ends_with(',')) return std::nullopt;
  std::optional<Number> number = parse_number(respelled.replace(comma, 1, "."));
  if (number) number->decimal_mark = ',';
  return number;
}

bool may_be_thousands(std::string_view cell) {
  const size_t first = cell.find_first_of(kDigits);
  const size_t comma = cell.find(',');
  return first < comma && comma - first <= 3 && cell[first] != '0' && cell.size() == comma + 4 &&
         cell.find_first_not_of(kDigits, comma + 1) == kNone;
}

bool is_accountants_negative(std::string_view cell) {
  const bool is_bracketed = cell.starts_with('(') && cell.ends_with(')');
  if (!is_bracketed && !cell.ends_with('-')) return false;
  cell.remove_suffix(1);
  return parse_number(cell.substr(is_bracketed ? 1 : 0)).has_value();
}

bool is_name(std::string_view cell) {
  // Signs, brackets and currencies are skipped, so that "$5" and "(3)" count as malformed numbers.
  const auto start = std::ranges::find_if(cell, [](char c) {
    return (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
  });
  const bool has_only_other_scripts =
      start == cell.end() && !cell.empty() && (cell[0] & 0x80) != 0 && !is_in_wide_digits(cell);
  if (start == cell.end() || kDigits.find(*start) != kNone) return has_only_other_scripts;
  if (cell.starts_with('-')) cell.remove_prefix(1);
  return !parse_number(cell) && std::ranges::none_of(kMissingMarks, [&](std::string_view mark) {
    return equal_ignoring_case(cell, mark);
  });
}

}  // namespace trueshape::csv

// Raising findings, and the formatting that their messages need.
#pragma once

#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "trueshape/dtype.h"
#include "trueshape/finding.h"

namespace trueshape {

namespace detail {
// Out of line, so that each of the many call sites stays small.
[[noreturn]] void raise(Code code, std::string_view cause, fmt::string_view format,
                        fmt::format_args args);
[[noreturn]] void raise_about(Code code, OptionId cause, fmt::string_view format,
                              fmt::format_args args);
}  // namespace detail

// Throws an Error. Whoever catches it knows the layer or node, and fills in `at` and `cause`.
template <class... Args>
[[noreturn]] void fail(Code code, fmt::format_string<Args...> format, Args&&... args) {
  detail::raise(code, std::string_view(), format, fmt::make_format_args(args...));
}

// Throws an Error that blames `cause`, the thing that the user should change.
template <class... Args>
[[noreturn]] void fail_with_cause(std::string_view cause, Code code,
                                  fmt::format_string<Args...> format, Args&&... args) {
  detail::raise(code, cause, format, fmt::make_format_args(args...));
}

// The same for an option. The message must not name it, since each interface has its own name.
template <class... Args>
[[noreturn]] void fail_with_cause(OptionId cause, Code code, fmt::format_string<Args...> format,
                                  Args&&... args) {
  detail::raise_about(code, cause, format, fmt::make_format_args(args...));
}

// Returns a count with its noun, such as "1 input" or "2 inputs".
std::string count_of(int64_t count, std::string_view noun);

}  // namespace trueshape

template <>
struct fmt::formatter<trueshape::DType> : formatter<string_view> {
  auto format(trueshape::DType dtype, format_context& context) const {
    return formatter<string_view>::format(name_of(dtype), context);
  }
};

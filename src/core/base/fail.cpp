#include "core/base/fail.h"

#include "core/base/places.h"

namespace trueshape {

void detail::raise(Code code, std::string_view cause, fmt::string_view format,
                   fmt::format_args args) {
  throw Error({.code = code, .message = fmt::vformat(format, args), .cause = std::string(cause)});
}

void detail::raise_about(Code code, OptionId cause, fmt::string_view format,
                         fmt::format_args args) {
  throw Error(about_option(cause, {.code = code, .message = fmt::vformat(format, args)}));
}

std::string count_of(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace trueshape

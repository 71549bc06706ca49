#include "core/base/from_chars.h"

#ifndef __cpp_lib_to_chars

#include <cctype>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <string>

namespace trueshape {
namespace {

template <class T>
std::from_chars_result read_with(T (*convert)(const char*, char**), const char* first,
                                 const char* last, T& value) {
  // Unlike from_chars, strtod accepts leading spaces, a plus sign and hexadecimal, so those are
  // excluded here.
  std::string text(first, last);
  text.resize(std::min(text.size(), text.find_first_of("xX")));
  if (text.empty() || text[0] == '+' || std::isspace(static_cast<uint8_t>(text[0])) != 0)
    return {first, std::errc::invalid_argument};
  char* end = nullptr;
  errno = 0;
  const T number = convert(text.c_str(), &end);
  const char* stop = first + (end - text.c_str());
  if (stop == first) return {first, std::errc::invalid_argument};
  if (errno == ERANGE && (number == 0 || std::isinf(number)))
    return {stop, std::errc::result_out_of_range};
  value = number;
  return {stop, std::errc()};
}

}  // namespace

std::from_chars_result from_chars(const char* first, const char* last, float& value) {
  return read_with(std::strtof, first, last, value);
}

std::from_chars_result from_chars(const char* first, const char* last, double& value) {
  return read_with(std::strtod, first, last, value);
}

}  // namespace trueshape

#endif

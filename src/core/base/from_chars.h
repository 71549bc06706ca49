// std::from_chars for floats too, which libc++ lacks before version 20.
#pragma once

#include <charconv>

namespace trueshape {

using std::from_chars;

#ifndef __cpp_lib_to_chars
std::from_chars_result from_chars(const char* first, const char* last, float& value);
std::from_chars_result from_chars(const char* first, const char* last, double& value);
#endif

}  // namespace trueshape

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace trueshape::ops {

enum class LetterCase : uint8_t { kLower, kUpper };

std::string ascii_in_case(std::string_view text, LetterCase wanted);
// By Unicode's rules for no language in particular. Malformed bytes become U+FFFD.
std::string utf8_in_case(std::string_view text, LetterCase wanted);

}  // namespace trueshape::ops

#pragma once

#include <optional>
#include <string_view>

namespace trueshape::ops {

// Removes one character from `text`, which is not empty. Where the bytes are malformed it removes
// the longest run that could have begun a character, as Unicode recommends, and returns nothing.
std::optional<char32_t> take_character(std::string_view& text);

}  // namespace trueshape::ops

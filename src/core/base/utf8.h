// Reading and writing the characters of UTF-8 text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace trueshape {

// Removes one character from `text`, which is not empty. Where the bytes are malformed it removes
// the longest run that could have begun a character, as Unicode recommends, and returns nothing.
std::optional<char32_t> take_character(std::string_view& text);

// A number that is not a character is written as U+FFFD.
void append_utf8(std::string& out, char32_t character);

// The offset of the first malformed byte, if there is one.
std::optional<size_t> find_malformed_utf8(std::string_view text);

}  // namespace trueshape

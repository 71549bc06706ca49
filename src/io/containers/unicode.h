// Text in the encodings that people's tools write.
#pragma once

#include <optional>
#include <string>

#include "core/base/bytes.h"

namespace trueshape {

// Removes one character from `text`, which is not empty. Where the bytes are malformed it removes
// the longest run that could have begun a character, as Unicode recommends, and returns nothing.
std::optional<char32_t> take_character(std::string_view& text);

// What is no character becomes U+FFFD.
void append_utf8(std::string& out, char32_t character);

// UTF-8 without a byte-order mark, from UTF-8, UTF-16 or else Windows-1252. A file that is no text
// at all is a finding.
Bytes decode_text(const Bytes& file);

// Whether decode_text() would make sense of the start of `contents`.
bool looks_like_text(std::string_view contents);

}  // namespace trueshape

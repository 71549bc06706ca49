// Text in the encodings that people's tools write.
#pragma once

#include <string>

#include "base/bytes.h"

namespace trueshape {

// What is no character becomes U+FFFD.
void append_utf8(std::string& out, char32_t character);

// UTF-8 without a byte-order mark, from UTF-8, UTF-16 or else Windows-1252. A file that is no text
// at all is a finding.
Bytes decode_text(const Bytes& file);

// Whether decode_text() would make sense of the start of `contents`.
bool looks_like_text(std::string_view contents);

}  // namespace trueshape

// Text files are UTF-8. No other encoding is guessed at, because a wrong guess would change what a
// model is given without anybody noticing.
#pragma once

#include "core/base/bytes.h"

namespace trueshape {

// The file's text, without a byte-order mark. A file that is not UTF-8 is a finding.
Bytes decode_text(const Bytes& file);

// The same, but malformed bytes are left as they are. It serves tables of numbers and of class
// names, where a word only has to differ from other words, whatever code page it was saved in.
Bytes unchecked_text(const Bytes& file);

// Whether `contents` starts without the control bytes that binary formats have.
bool looks_like_text(std::string_view contents);

// Throws a finding that says how to save the file, if its byte-order mark says that it is UTF-16.
void reject_utf16(const Bytes& file);

}  // namespace trueshape

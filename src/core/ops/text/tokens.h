// Cutting strings into rows of tokens or characters, and joining those again. Strings of any rank
// give one row each, in row-major order.
#pragma once

#include "core/ops/array/ragged.h"

namespace trueshape::ops {

// As Python's str.split does: an empty `separator`, a scalar, stands for any run of whitespace.
Ragged split_strings(Value x, Value separator, int64_t most_splits = -1);
// Splits at each of the bytes in `delimiters`, a scalar, or into single bytes if that is empty.
Ragged split_at_bytes(Value x, Value delimiters, bool skips_empty);

struct NGramOptions {
  std::vector<int64_t> widths;
  std::string separator = " ";
  std::string left_pad;
  std::string right_pad;
  int64_t pad_width = 0;  // if negative, each n-gram width gets the most padding it can take
  // Whether a row that is too short for any n-gram gives a single n-gram of all its tokens.
  bool keeps_short_rows = false;
};
Ragged ngrams(const Ragged& tokens, const NGramOptions& options);

// What to do about malformed text, or a number that is no character.
struct UnicodeErrors {
  enum class Policy : uint8_t { kStrict, kReplace, kIgnore };

  Policy policy = Policy::kReplace;
  char32_t replacement = 0xfffd;
  bool includes_controls = false;
  // Whether kStrict refuses control characters too, or replaces them.
  bool refuses_controls = false;
};

struct DecodedText {
  Ragged characters;  // int32
  Value offsets;      // where each one starts in its string
};
DecodedText decode_utf8(Value x, const UnicodeErrors& errors = {});
Value encode_utf8(const Ragged& characters, const UnicodeErrors& errors = {});

// Each character as a string, as tf.strings.unicode_split gives them.
Ragged split_characters(Value x);

}  // namespace trueshape::ops

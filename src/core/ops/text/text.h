// Ops on each string of a tensor.
#pragma once

#include "core/ops/routine.h"
#include "core/ops/text/fingerprint.h"

namespace trueshape::ops {

// What the positions in a string count.
enum class TextUnit : uint8_t { kByte, kUtf8Character };

constexpr std::string_view kWhitespace = " \t\n\v\f\r";
std::string_view trimmed(std::string_view text);

Value map_strings(std::string_view name, Value x,
                  std::function<std::string(const std::string&)> map);

// With TextUnit::kByte, only ASCII letters change.
Value lower_case(Value x, TextUnit unit = TextUnit::kByte);
Value upper_case(Value x, TextUnit unit = TextUnit::kByte);
Value strip(Value x);

// As int32.
Value string_length(Value x, TextUnit unit);
// `x`, `position` and `length` broadcast together. A negative position counts from the end.
Value substring(Value x, Value position, Value length, TextUnit unit);
// Joins the strings along the last axis, which goes away.
Value join_strings(Value x, const std::string& separator);

// Patterns are RE2's, and `rewrite` may refer to groups as \1.
Value regex_replace(Value x, const std::string& pattern, const std::string& rewrite,
                    bool everywhere = true);
Value regex_full_match(Value x, const std::string& pattern);

// The hash of each string modulo `buckets`, as int64.
Value hash_bucket(Value x, int64_t buckets,
                  std::function<uint64_t(std::string_view)> hash = fingerprint);
Value keyed_hash_bucket(Value x, int64_t buckets, const SipKey& key);

}  // namespace trueshape::ops

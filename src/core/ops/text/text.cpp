#include "core/ops/text/text.h"

#include <algorithm>

#include <re2/re2.h>

#include "core/base/elements.h"
#include "core/ir/demands.h"
#include "core/ops/array/movement.h"
#include "core/ops/text/letter_case.h"

namespace trueshape::ops {
namespace {

Value measure_strings(std::string_view name, Value x, DType dtype,
                      std::function<int64_t(const std::string&)> measure) {
  require_type(x, DType::kString, "the input");
  return routine(name, {x}, dtype, x.shape(), [=, measure = std::move(measure)](const Tensors& in) {
    Tensor result(dtype, in[0].extents());
    for (int64_t i = 0; i < result.size(); ++i)
      store(result, i, measure(in[0].data<std::string>()[i]));
    return result;
  });
}

bool starts_unit(char byte, TextUnit unit) {
  return unit == TextUnit::kByte || (byte & 0xc0) != 0x80;
}

int64_t length_of(std::string_view text, TextUnit unit) {
  return std::ranges::count_if(text, [&](char byte) { return starts_unit(byte, unit); });
}

// The bytes that the first `count` units occupy.
size_t byte_length(std::string_view text, int64_t count, TextUnit unit) {
  size_t at = 0;
  for (; count > 0 && at < text.size(); --count) {
    ++at;
    while (at < text.size() && !starts_unit(text[at], unit)) ++at;
  }
  return at;
}

std::string_view part_of(std::string_view text, int64_t position, int64_t length, TextUnit unit) {
  const int64_t size = length_of(text, unit);
  if (position < -size || position > size ||
      (unit != TextUnit::kByte && position < 0 && length < 0)) {
    fail(Code::kIndexRange, "position {} is outside a string of length {}", position, size);
  }
  text.remove_prefix(byte_length(text, position < 0 ? position + size : position, unit));
  return length < 0 && unit == TextUnit::kByte ? text
                                               : text.substr(0, byte_length(text, length, unit));
}

std::shared_ptr<const RE2> compile(const std::string& pattern) {
  auto regex = std::make_shared<const RE2>(pattern, RE2::Quiet);
  if (!regex->ok())
    fail(Code::kInvalidOp, "the pattern `{}` is invalid: {}", pattern, regex->error());
  return regex;
}

Value change_case(Value x, LetterCase wanted, TextUnit unit) {
  return map_strings("ChangeCase", x, [=](const std::string& text) {
    return unit == TextUnit::kByte ? ascii_in_case(text, wanted) : utf8_in_case(text, wanted);
  });
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kWhitespace), text.size()));
  return text.substr(0, text.find_last_not_of(kWhitespace) + 1);
}

Value map_strings(std::string_view name, Value x,
                  std::function<std::string(const std::string&)> map) {
  require_type(x, DType::kString, "the input");
  return routine(name, {x}, DType::kString, x.shape(), [map = std::move(map)](const Tensors& in) {
    Tensor result(DType::kString, in[0].extents());
    std::ranges::transform(in[0].values<std::string>(), result.mutable_data<std::string>(),
                           std::cref(map));
    return result;
  });
}

Value lower_case(Value x, TextUnit unit) { return change_case(x, LetterCase::kLower, unit); }
Value upper_case(Value x, TextUnit unit) { return change_case(x, LetterCase::kUpper, unit); }

Value strip(Value x) {
  return map_strings("Strip", x,
                     [](const std::string& text) { return std::string(trimmed(text)); });
}

Value string_length(Value x, TextUnit unit) {
  return measure_strings("StringLength", x, DType::kInt32,
                         [=](const std::string& text) { return length_of(text, unit); });
}

Value substring(Value x, Value position, Value length, TextUnit unit) {
  require_type(x, DType::kString, "the input");
  require_integer(position, "the position");
  require_integer(length, "the length");
  Shape shape = x.shape();
  for (const Value operand : {position, length})
    shape = broadcast_shapes(x.graph(), shape, operand.shape());
  const Values inputs = {broadcast_to(x, shape), broadcast_to(position, shape),
                         broadcast_to(length, shape)};
  return routine("Substring", inputs, DType::kString, shape, [=](const Tensors& in) {
    Tensor result(DType::kString, in[0].extents());
    for (int64_t i = 0; i < result.size(); ++i) {
      result.mutable_data<std::string>()[i] = part_of(
          in[0].data<std::string>()[i], load<int64_t>(in[1], i), load<int64_t>(in[2], i), unit);
    }
    return result;
  });
}

Value join_strings(Value x, const std::string& separator) {
  require_type(x, DType::kString, "the input");
  require_min_rank(x, 1, "the input");
  return routine(
      "Join", {x}, DType::kString, {x.shape().begin(), x.shape().end() - 1},
      [=](const Tensors& in) {
        const int64_t length = in[0].extent(-1);
        Tensor result(DType::kString, {in[0].extents().begin(), in[0].extents().end() - 1});
        for (int64_t i = 0; i < result.size(); ++i) {
          result.mutable_data<std::string>()[i] = fmt::to_string(
              fmt::join(in[0].values<std::string>().subspan(i * length, length), separator));
        }
        return result;
      });
}

Value regex_replace(Value x, const std::string& pattern, const std::string& rewrite,
                    bool everywhere) {
  return map_strings("RegexReplace", x, [=, regex = compile(pattern)](std::string text) {
    if (everywhere) {
      RE2::GlobalReplace(&text, *regex, rewrite);
    } else {
      RE2::Replace(&text, *regex, rewrite);
    }
    return text;
  });
}

Value regex_full_match(Value x, const std::string& pattern) {
  return measure_strings(
      "RegexFullMatch", x, DType::kBool,
      [regex = compile(pattern)](const std::string& text) { return RE2::FullMatch(text, *regex); });
}

Value hash_bucket(Value x, int64_t buckets, std::function<uint64_t(std::string_view)> hash) {
  if (buckets < 1) fail(Code::kInvalidOp, "cannot hash into {} buckets", buckets);
  return measure_strings("HashBucket", x, DType::kInt64,
                         [=, hash = std::move(hash)](const std::string& text) {
                           return static_cast<int64_t>(hash(text) % static_cast<uint64_t>(buckets));
                         });
}

Value keyed_hash_bucket(Value x, int64_t buckets, const SipKey& key) {
  return hash_bucket(x, buckets, [=](std::string_view text) { return sip_hash(key, text); });
}

}  // namespace trueshape::ops

#include "core/ops/text/tokens.h"

#include <algorithm>

#include "core/base/elements.h"
#include "core/base/utf8.h"
#include "core/ops/core.h"
#include "core/ops/text/text.h"

namespace trueshape::ops {
namespace {

using Strings = std::vector<std::string>;
using Splitter =
    std::function<void(std::string_view text, std::string_view separator, Strings& tokens)>;

// So that a file cannot ask for gigabytes of padding.
constexpr int64_t kWidestNGram = 1024;

Type splits_type(Value strings) { return {DType::kInt64, Shape{product(strings.shape()) + 1}}; }

Ragged split_each(Value x, Value separator, Splitter split) {
  require_type(x, DType::kString, "the input");
  require_type(separator, DType::kString, "the separator");
  require_rank(separator, 0, "the separator");
  const Types types = {{DType::kString, Shape{x.graph().fresh_size()}}, splits_type(x)};
  const Values out =
      routine("Split", {x, separator}, types, [split = std::move(split)](const Tensors& in) {
        Strings tokens;
        Indices splits = {0};
        for (const std::string& text : in[0].values<std::string>()) {
          split(text, *in[1].data<std::string>(), tokens);
          splits.push_back(std::ssize(tokens));
        }
        return Tensors{vector_of(std::move(tokens)), vector_of(splits)};
      });
  return {out[0], out[1]};
}

void split_at_whitespace(std::string_view text, int64_t splits_left, Strings& tokens) {
  for (; splits_left != 0; --splits_left) {
    const size_t start = text.find_first_not_of(kWhitespace);
    if (start == std::string_view::npos) return;
    const size_t end = std::min(text.find_first_of(kWhitespace, start), text.size());
    tokens.emplace_back(text.substr(start, end - start));
    text.remove_prefix(std::min(text.find_first_not_of(kWhitespace, end), text.size()));
  }
  tokens.emplace_back(text);
}

void split_at_separator(std::string_view text, std::string_view separator, int64_t splits_left,
                        Strings& tokens) {
  for (; splits_left != 0; --splits_left) {
    const size_t end = text.find(separator);
    if (end == std::string_view::npos) break;
    tokens.emplace_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  tokens.emplace_back(text);
}

void append_ngrams(std::span<const std::string> row, int64_t width, int64_t padding,
                   const NGramOptions& options, Strings& out) {
  const int64_t length = std::ssize(row);
  for (int64_t first = -padding; first + width <= length + padding; ++first) {
    std::string& ngram = out.emplace_back();
    for (int64_t i = first; i < first + width; ++i) {
      if (i > first) ngram += options.separator;
      ngram += i < 0 ? options.left_pad : i < length ? row[i] : options.right_pad;
    }
  }
}

void append_all_ngrams(std::span<const std::string> row, const NGramOptions& options,
                       Strings& out) {
  const size_t before = out.size();
  for (const int64_t width : options.widths) {
    const int64_t padding =
        options.pad_width < 0 ? width - 1 : std::min(options.pad_width, width - 1);
    append_ngrams(row, width, padding, options, out);
  }
  if (out.size() > before || row.empty() || !options.keeps_short_rows) return;
  if (options.pad_width < 0) fail(Code::kInvalidOp, "a short row needs a fixed width of padding");
  append_ngrams(row, std::ssize(row) + 2 * options.pad_width, options.pad_width, options, out);
}

// Returns what to output for `character`, or nothing to drop it. Malformed input arrives as empty.
std::optional<char32_t> treated(const UnicodeErrors& errors, std::optional<char32_t> character) {
  if (character && (*character >= 0x20 || !errors.includes_controls)) return character;
  if (errors.policy == UnicodeErrors::Policy::kStrict && (!character || errors.refuses_controls)) {
    fail(Code::kInvalidOp, "the text is not valid Unicode");
  }
  if (errors.policy == UnicodeErrors::Policy::kIgnore) return std::nullopt;
  return errors.replacement;
}

// Returns the character to write for `code`, after applying the error policy if it is invalid.
std::optional<char32_t> encodable(const UnicodeErrors& errors, int32_t code) {
  const bool is_in_range = code >= 0 && code <= 0x10ffff;
  const bool is_surrogate = code >= 0xd800 && code < 0xe000;
  if (is_in_range && !is_surrogate) return code;
  return treated(errors, std::nullopt);
}

}  // namespace

Ragged split_strings(Value x, Value separator, int64_t most_splits) {
  const int64_t limit = most_splits < 0 ? Interval::kUnbounded : most_splits;
  return split_each(x, separator, [=](std::string_view text, std::string_view at, Strings& tokens) {
    if (at.empty()) {
      split_at_whitespace(text, limit, tokens);
    } else {
      split_at_separator(text, at, limit, tokens);
    }
  });
}

Ragged split_at_bytes(Value x, Value delimiters, bool skips_empty) {
  return split_each(x, delimiters,
                    [=](std::string_view text, std::string_view at, Strings& tokens) {
                      if (at.empty() || text.empty()) {
                        for (const char byte : text) tokens.emplace_back(1, byte);
                        return;
                      }
                      for (size_t start = 0; start <= text.size();) {
                        const size_t end = std::min(text.find_first_of(at, start), text.size());
                        if (end > start || !skips_empty)
                          tokens.emplace_back(text.substr(start, end - start));
                        start = end + 1;
                      }
                    });
}

Ragged ngrams(const Ragged& tokens, const NGramOptions& options) {
  require_type(tokens.values, DType::kString, "the tokens");
  require_rank(tokens.values, 1, "the tokens");
  for (const int64_t width : options.widths) {
    if (width < 1) fail(Code::kInvalidOp, "an n-gram cannot have {} tokens", width);
  }
  if (options.pad_width > kWidestNGram ||
      std::ranges::any_of(options.widths, [](int64_t width) { return width > kWidestNGram; })) {
    fail(Code::kUnsupportedOp, "n-grams of more than {} tokens are not supported", kWidestNGram);
  }
  const Types types = {{DType::kString, Shape{tokens.values.graph().fresh_size()}},
                       {tokens.splits.dtype(), Shape{tokens.row_count() + 1}}};
  const Values out =
      routine("NGrams", {tokens.values, tokens.splits}, types, [=](const Tensors& in) {
        const std::span<const std::string> all = in[0].values<std::string>();
        const Indices rows = checked_splits(in[1], std::ssize(all));
        Strings ngrams;
        Indices splits = {0};
        for (size_t i = 1; i < rows.size(); ++i) {
          // TensorFlow pads empty rows too, unless every row is empty.
          if (!all.empty())
            append_all_ngrams(all.subspan(rows[i - 1], rows[i] - rows[i - 1]), options, ngrams);
          splits.push_back(std::ssize(ngrams));
        }
        return Tensors{vector_of(std::move(ngrams)), vector_of(splits, in[1].dtype())};
      });
  return {out[0], out[1]};
}

DecodedText decode_utf8(Value x, const UnicodeErrors& errors) {
  require_type(x, DType::kString, "the input");
  const Shape count = {x.graph().fresh_size()};
  const Types types = {{DType::kInt32, count}, splits_type(x), {DType::kInt64, count}};
  const Values out = routine("DecodeUtf8", {x}, types, [=](const Tensors& in) {
    Indices characters;
    Indices splits = {0};
    Indices offsets;
    for (const std::string& text : in[0].values<std::string>()) {
      for (std::string_view rest = text; !rest.empty();) {
        const int64_t offset = std::ssize(text) - std::ssize(rest);
        if (const std::optional<char32_t> character = treated(errors, take_character(rest))) {
          characters.push_back(*character);
          offsets.push_back(offset);
        }
      }
      splits.push_back(std::ssize(characters));
    }
    return Tensors{vector_of(characters, DType::kInt32), vector_of(splits), vector_of(offsets)};
  });
  return {{out[0], out[1]}, out[2]};
}

Value encode_utf8(const Ragged& characters, const UnicodeErrors& errors) {
  require_type(characters.values, DType::kInt32, "the characters");
  require_rank(characters.values, 1, "the characters");
  return routine("EncodeUtf8", {characters.values, characters.splits}, DType::kString,
                 {characters.row_count()}, [=](const Tensors& in) {
                   const Indices splits = checked_splits(in[1], in[0].size());
                   Strings texts(splits.size() - 1);
                   for (size_t row = 0; row < texts.size(); ++row) {
                     for (int64_t i = splits[row]; i < splits[row + 1]; ++i) {
                       const auto character = encodable(errors, in[0].data<int32_t>()[i]);
                       if (character) append_utf8(texts[row], *character);
                     }
                   }
                   return vector_of(std::move(texts));
                 });
}

Ragged split_characters(Value x) {
  const Ragged codes = decode_utf8(x).characters;
  const Value one_each = iota(x.graph(), codes.values.dim(0) + 1, DType::kInt64);
  return {encode_utf8({codes.values, one_each}), codes.splits};
}

}  // namespace trueshape::ops

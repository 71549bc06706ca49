// Ops that cut strings into tokens or characters, and that join those again.
#include "core/ops/text/tokens.h"

#include "core/ops/array/sparse.h"
#include "core/ops/core.h"
#include "core/ops/text/letter_case.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

Values split_text(const OpCall& call) {
  const Value texts = with_rank(call[0], 1, DType::kString);
  const ops::Ragged tokens =
      call.op() == "StringSplit"
          ? ops::split_at_bytes(texts, call[1], call.flag("skip_empty", true))
          : ops::split_strings(texts, call[1], call.integer("maxsplit", -1));
  return ops::sparse_of(tokens).parts();
}

Values ngrams(const OpCall& call) {
  const ops::Ragged rows = ops::ngrams(
      {call[0], call[1]},
      {call.integers("ngram_widths"), call.text("separator"), call.text("left_pad"),
       call.text("right_pad"), call.integer("pad_width"), call.flag("preserve_short_sequences")});
  return {rows.values, rows.splits};
}

void require_utf8(const OpCall& call, std::string_view attribute) {
  const std::string name = ops::ascii_in_case(call.text(attribute), ops::LetterCase::kUpper);
  if (name == "UTF-8" || name == "UTF8") return;
  fail(Code::kUnsupportedOp, "the encoding {} is not supported; UTF-8 is", name);
}

ops::UnicodeErrors errors_of(const OpCall& call) {
  using Policy = ops::UnicodeErrors::Policy;
  constexpr Policy kPolicies[] = {Policy::kReplace, Policy::kStrict, Policy::kIgnore};
  const int64_t replacement = call.integer("replacement_char", 0xfffd);
  if (replacement < 0 || replacement > 0x10ffff) {
    fail(Code::kInvalidOp, "the replacement {} is no character", replacement);
  }
  return {kPolicies[choice_of(call, "errors", {"replace", "strict", "ignore"})],
          static_cast<char32_t>(replacement), call.flag("replace_control_characters")};
}

Values decode_text(const OpCall& call) {
  require_utf8(call, "input_encoding");
  const ops::DecodedText text = ops::decode_utf8(call[0], errors_of(call));
  Values results = {ops::cast(text.characters.splits, call.dtype("Tsplits", DType::kInt64)),
                    text.characters.values};
  if (call.op() == "UnicodeDecodeWithOffsets") results.push_back(text.offsets);
  return results;
}

Value encode_text(const OpCall& call) {
  require_utf8(call, "output_encoding");
  return ops::encode_utf8({call[0], call[1]}, errors_of(call));
}

Value transcode(const OpCall& call) {
  require_utf8(call, "input_encoding");
  require_utf8(call, "output_encoding");
  ops::UnicodeErrors errors = errors_of(call);
  errors.refuses_controls = true;
  const ops::Ragged characters = ops::decode_utf8(call[0], errors).characters;
  return ops::reshape(ops::encode_utf8(characters, {ops::UnicodeErrors::Policy::kIgnore}),
                      call[0].shape());
}

}  // namespace

void add_token_ops(OpTable& table) {
  table.add("StringSplit StringSplitV2", split_text);
  table.add("StringNGrams", ngrams);
  table.add("UnicodeDecode UnicodeDecodeWithOffsets", decode_text);
  table.add("UnicodeEncode", encode_text);
  table.add("UnicodeTranscode", transcode);
}

}  // namespace trueshape::tensorflow

#include "core/ops/text/letter_case.h"

#include <algorithm>
#include <span>

#include <re2/re2.h>

#include "io/containers/unicode.h"

namespace trueshape::ops {
namespace {

// Every `stride`th character from `first` to `last` changes case by adding `shift`.
struct Run {
  char32_t first;
  char32_t last;
  char32_t stride;
  int32_t shift;
};

// A character that becomes several.
struct Growth {
  char32_t character;
  std::u32string_view becomes;
};

#include "core/ops/text/letter_case.inc"

constexpr char32_t kCapitalSigma = 0x3a3;
constexpr char32_t kFinalSigma = 0x3c2;

void append_mapped(std::string& out, char32_t character, std::span<const Run> runs,
                   std::span<const Growth> growths) {
  const auto growth = std::ranges::lower_bound(growths, character, {}, &Growth::character);
  if (growth != growths.end() && growth->character == character) {
    for (const char32_t part : growth->becomes) append_utf8(out, part);
    return;
  }
  const auto run = std::ranges::lower_bound(runs, character, {}, &Run::last);
  const bool changes =
      run != runs.end() && run->first <= character && (character - run->first) % run->stride == 0;
  append_utf8(out, changes ? character + run->shift : character);
}

// Whether the capital sigma between these two texts is the last letter of a word.
bool ends_word(std::string_view before, std::string_view after) {
  constexpr size_t kNearby = 32;
  static const std::string cased = R"([\p{Lu}\p{Ll}\p{Lt}])";
  static const std::string ignored =
      R"([\p{Mn}\p{Me}\p{Cf}\p{Lm}\p{Sk}'.:\x{b7}\x{2018}\x{2019}]*)";
  static const RE2 letter_before(cased + ignored + "$");
  static const RE2 letter_after("^" + ignored + cased);
  before.remove_prefix(before.size() - std::min(before.size(), kNearby));
  return RE2::PartialMatch(before, letter_before) && !RE2::PartialMatch(after, letter_after);
}

}  // namespace

std::string ascii_in_case(std::string_view text, LetterCase wanted) {
  const char first = wanted == LetterCase::kLower ? 'A' : 'a';
  std::string result(text);
  for (char& byte : result) {
    if (byte >= first && byte < first + 26) byte ^= 'a' - 'A';
  }
  return result;
}

std::string utf8_in_case(std::string_view text, LetterCase wanted) {
  std::string result;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view before = text.substr(0, text.size() - rest.size());
    const char32_t character = take_character(rest).value_or(0xfffd);
    if (wanted == LetterCase::kUpper) {
      append_mapped(result, character, kUpperRuns, kUpperGrowths);
    } else if (character == kCapitalSigma && ends_word(before, rest)) {
      append_utf8(result, kFinalSigma);
    } else {
      append_mapped(result, character, kLowerRuns, kLowerGrowths);
    }
  }
  return result;
}

}  // namespace trueshape::ops

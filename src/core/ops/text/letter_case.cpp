#include "core/ops/text/letter_case.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>

#include <unicase.h>

#include "core/base/utf8.h"

namespace trueshape::ops {
namespace {

std::string well_formed(std::string_view text) {
  if (!find_malformed_utf8(text)) return std::string(text);
  std::string result;
  while (!text.empty()) append_utf8(result, take_character(text).value_or(0xfffd));
  return result;
}

std::string map_case(std::string_view text, LetterCase wanted) {
  const auto map = wanted == LetterCase::kLower ? u8_tolower : u8_toupper;
  size_t size = 0;
  const std::unique_ptr<uint8_t, decltype(&std::free)> mapped(
      map(reinterpret_cast<const uint8_t*>(text.data()), text.size(), /*iso639_language=*/nullptr,
          /*nf=*/nullptr, /*resultbuf=*/nullptr, &size),
      std::free);
  if (!mapped) throw std::bad_alloc();
  return {reinterpret_cast<const char*>(mapped.get()), size};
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
  const auto is_ascii = [](char byte) { return (byte & 0x80) == 0; };
  if (std::ranges::all_of(text, is_ascii)) return ascii_in_case(text, wanted);

  // To tell whether a sigma ends a word, Unicode looks past apostrophes and full stops.
  // libunistring looks only past full stops, so it is given those for both, and the apostrophes are
  // put back.
  std::string prepared = well_formed(text);
  std::ranges::replace(prepared, '\'', '.');
  std::string result = map_case(prepared, wanted);
  size_t at = 0;
  for (const char byte : text) {
    if (byte != '.' && byte != '\'') continue;
    at = result.find('.', at);
    result[at++] = byte;
  }
  return result;
}

}  // namespace trueshape::ops

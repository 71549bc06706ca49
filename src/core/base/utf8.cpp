#include "core/base/utf8.h"

#include <array>

#include <unistr.h>

namespace trueshape {

std::optional<char32_t> take_character(std::string_view& text) {
  constexpr int kUnfinished = -2;
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  ucs4_t character = 0;
  if (const int size = u8_mbtoucr(&character, bytes, text.size()); size > 0) {
    text.remove_prefix(size);
    return character;
  }
  size_t size = 1;
  while (size < text.size() && u8_mbtoucr(&character, bytes, size + 1) == kUnfinished) ++size;
  text.remove_prefix(size);
  return std::nullopt;
}

void append_utf8(std::string& out, char32_t character) {
  std::array<uint8_t, 4> bytes{};
  const int size = u8_uctomb(bytes.data(), character, bytes.size());
  out += size > 0 ? std::string_view(reinterpret_cast<const char*>(bytes.data()), size) : "\ufffd";
}

std::optional<size_t> find_malformed_utf8(std::string_view text) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  const uint8_t* malformed = text.empty() ? nullptr : u8_check(bytes, text.size());
  return malformed ? std::optional<size_t>(malformed - bytes) : std::nullopt;
}

}  // namespace trueshape

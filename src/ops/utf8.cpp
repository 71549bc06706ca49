#include "ops/utf8.h"

#include <bit>
#include <cstdint>

namespace trueshape::ops {

std::optional<char32_t> take_character(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xc2 || lead > 0xf4) return std::nullopt;
  const int length = std::countl_one(lead);
  char32_t character = lead & (0x7fU >> length);
  for (int i = 1; i < length; ++i) {
    const auto byte = static_cast<uint8_t>(text.empty() ? 0 : text.front());
    const bool is_overlong = (lead == 0xe0 && byte < 0xa0) || (lead == 0xf0 && byte < 0x90);
    const bool is_excluded = (lead == 0xed && byte >= 0xa0) || (lead == 0xf4 && byte >= 0x90);
    if ((byte & 0xc0) != 0x80 || (i == 1 && (is_overlong || is_excluded))) return std::nullopt;
    character = character << 6 | (byte & 0x3fU);
    text.remove_prefix(1);
  }
  return character;
}

}  // namespace trueshape::ops

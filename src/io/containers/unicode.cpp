#include "io/containers/unicode.h"

#include <algorithm>
#include <bit>

namespace trueshape {
namespace {

constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";

constexpr bool is_surrogate(char32_t unit) { return unit >= 0xd800 && unit < 0xe000; }

// Without a mark, UTF-16 shows by the zero halves of its first two characters.
std::optional<std::endian> utf16_order(std::string_view text) {
  if (text.starts_with("\xff\xfe")) return std::endian::little;
  if (text.starts_with("\xfe\xff")) return std::endian::big;
  if (text.size() < 4 || (text[0] == 0) == (text[1] == 0)) return std::nullopt;
  if (text[1] == 0 && text[3] == 0 && text[2] != 0) return std::endian::little;
  if (text[0] == 0 && text[2] == 0 && text[3] != 0) return std::endian::big;
  return std::nullopt;
}

std::string from_utf16(std::string_view text, std::endian order) {
  const size_t high = order == std::endian::little ? 1 : 0;
  const auto unit = [&](size_t at) -> char32_t {
    return static_cast<uint8_t>(text[at + high]) << 8 | static_cast<uint8_t>(text[at + 1 - high]);
  };
  std::string out;
  for (size_t at = 0; at + 1 < text.size(); at += 2) {
    char32_t character = unit(at);
    if (is_surrogate(character) && at + 3 < text.size() && is_surrogate(unit(at + 2))) {
      at += 2;
      character = 0x10000 + ((character & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    append_utf8(out, character);
  }
  return out;
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (!take_character(text)) return false;
  }
  return true;
}

std::string from_windows_1252(std::string_view text) {
  // Bytes 0x80 to 0x9f. All others are their own code points.
  constexpr std::u16string_view kRow = u"€?‚ƒ„…†‡ˆ‰Š‹Œ?Ž??‘’“”•–—˜™š›œ?žŸ";
  static_assert(kRow.size() == 32);
  std::string out;
  for (const char byte : text) {
    const auto code = static_cast<uint8_t>(byte);
    append_utf8(out, code >= 0x80 && code < 0xa0 ? kRow[code - 0x80] : code);
  }
  return out;
}

}  // namespace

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

void append_utf8(std::string& out, char32_t character) {
  if (character < 0x80) {
    out.push_back(static_cast<char>(character));
    return;
  }
  if (is_surrogate(character) || character > 0x10ffff) character = 0xfffd;
  const int following = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  out += static_cast<char>(0xff80 >> following | character >> 6 * following);
  for (int i = following - 1; i >= 0; --i) {
    out += static_cast<char>(0x80 | (character >> 6 * i & 0x3f));
  }
}

bool looks_like_text(std::string_view contents) {
  constexpr std::string_view kTextControls = "\t\n\f\r\x1a";
  std::string start(contents.substr(0, 4096));
  if (const auto order = utf16_order(start)) start = from_utf16(start, *order);
  return std::ranges::all_of(start, [&](char byte) {
    return static_cast<uint8_t>(byte) >= ' ' || kTextControls.find(byte) != std::string_view::npos;
  });
}

Bytes decode_text(const Bytes& file) {
  if (!looks_like_text(file.view())) file.fail("not a text file");
  const std::string name(file.file_name());
  Bytes text = file;
  if (const auto order = utf16_order(file.view())) {
    text = Bytes(name, from_utf16(file.view(), *order));
  } else if (!is_utf8(file.view())) {
    text = Bytes(name, from_windows_1252(file.view()));
  }
  while (text.view().starts_with(kUtf8Mark)) text = text.slice(kUtf8Mark.size());
  return text;
}

}  // namespace trueshape

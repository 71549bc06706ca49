#include "io/containers/text_file.h"

#include <algorithm>

#include "core/base/utf8.h"

namespace trueshape {
namespace {

bool has_utf16_mark(std::string_view contents) {
  return contents.starts_with("\xff\xfe") || contents.starts_with("\xfe\xff");
}

}  // namespace

bool looks_like_text(std::string_view contents) {
  constexpr std::string_view kTextControls = "\t\n\f\r\x1a";
  if (has_utf16_mark(contents)) return false;
  return std::ranges::all_of(contents.substr(0, 4096), [&](char byte) {
    return static_cast<uint8_t>(byte) >= ' ' || kTextControls.find(byte) != std::string_view::npos;
  });
}

void reject_utf16(const Bytes& file) {
  if (has_utf16_mark(file.view())) file.fail("the text is UTF-16; save it as UTF-8");
}

Bytes unchecked_text(const Bytes& file) {
  constexpr std::string_view kByteOrderMark = "\ufeff";
  reject_utf16(file);
  if (!looks_like_text(file.view())) file.fail("not a text file");
  Bytes text = file;
  while (text.view().starts_with(kByteOrderMark)) text = text.slice(kByteOrderMark.size());
  return text;
}

Bytes decode_text(const Bytes& file) {
  Bytes text = unchecked_text(file);
  if (const std::optional<size_t> at = find_malformed_utf8(text.view())) {
    file.fail(R"(line {} is not UTF-8 (byte {:#x}); save it as UTF-8, in Excel as "CSV UTF-8")",
              1 + std::ranges::count(text.view().substr(0, *at), '\n'),
              static_cast<uint8_t>(text.view()[*at]));
  }
  return text;
}

}  // namespace trueshape

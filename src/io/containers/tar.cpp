#include "io/containers/tar.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

namespace trueshape {
namespace {

constexpr size_t kTarBlock = 512;
constexpr size_t kTarMagicAt = 257;

uint64_t tar_number(const Bytes& file, std::string_view digits, int base) {
  digits.remove_prefix(std::min(digits.find_first_not_of(' '), digits.size()));
  uint64_t value = 0;
  const char* const start = std::to_address(digits.begin());
  if (std::from_chars(start, start + digits.size(), value, base).ec != std::errc()) {
    file.fail("corrupt: a tar header lacks a number");
  }
  return value;
}

// The size is in octal. From 8 GiB on, it is in binary after a 0x80 byte.
uint64_t declared_size(const Bytes& file, std::string_view header) {
  const std::string_view field = header.substr(124, 12);
  if (field[0] != '\x80') return tar_number(file, field, 8);
  uint64_t size = 0;
  for (const char byte : field.substr(4)) size = size << 8 | static_cast<uint8_t>(byte);
  return size;
}

// The checksum is the sum of the header's bytes, with spaces in place of the checksum itself. Some
// writers sum signed bytes.
void verify_header(const Bytes& file, std::string_view header) {
  constexpr size_t kSumAt = 148;
  constexpr size_t kSumSize = 8;
  int64_t sum = 0;
  int64_t signed_sum = 0;
  for (size_t i = 0; i < header.size(); ++i) {
    const char byte = i >= kSumAt && i < kSumAt + kSumSize ? ' ' : header[i];
    sum += static_cast<uint8_t>(byte);
    signed_sum += static_cast<int8_t>(byte);
  }
  const auto stored = static_cast<int64_t>(tar_number(file, header.substr(kSumAt, kSumSize), 8));
  if (stored != sum && stored != signed_sum) {
    file.fail("corrupt: the checksum of the tar header at offset {} does not match",
              header.data() - file.data());
  }
}

std::string declared_name(std::string_view header) {
  const std::string_view name = until_zero(header.substr(0, 100));
  const bool is_posix = header[kTarMagicAt + 5] == '\0';
  const std::string_view folder = is_posix ? until_zero(header.substr(345, 155)) : "";
  return folder.empty() ? std::string(name) : fmt::format("{}/{}", folder, name);
}

// What an extended header says of the entry after it.
using Overrides = std::map<std::string_view, std::string_view>;

// Each record is "LENGTH KEY=VALUE\n".
void read_overrides(const Bytes& records, Overrides& overrides) {
  for (ByteReader reader(records); reader.remaining() > 0;) {
    const std::string_view rest = records.view().substr(reader.position());
    const std::string_view record = reader.text(tar_number(records, rest, 10));
    const size_t space = record.find(' ');
    const size_t equals = record.find('=', space);
    if (equals == std::string_view::npos) records.fail("corrupt: a tar header lacks a value");
    overrides[record.substr(space + 1, equals - space - 1)] =
        record.substr(equals + 1, record.size() - equals - 2);
  }
}

}  // namespace

bool has_tar_signature(const Bytes& file) {
  if (file.size() < kTarBlock) return false;
  const std::string_view magic = file.view().substr(kTarMagicAt, 8);
  return until_zero(magic) == "ustar" || until_zero(magic) == "ustar  ";
}

std::vector<TarEntry> read_tar(const Bytes& file) {
  std::vector<TarEntry> entries;
  Overrides pending;
  for (ByteReader reader(file); reader.remaining() > 0;) {
    const std::string_view header = reader.text(kTarBlock);
    if (header.find_first_not_of('\0') == std::string_view::npos) break;
    verify_header(file, header);
    const char kind = header[156];
    const bool is_extension = kind == 'x' || kind == 'L' || kind == 'K';
    const Overrides own = is_extension ? Overrides() : std::exchange(pending, {});
    const Bytes contents = reader.take(own.contains("size") ? tar_number(file, own.at("size"), 10)
                                                            : declared_size(file, header));
    reader.skip(std::min<uint64_t>(-contents.size() % kTarBlock, reader.remaining()));
    if (kind == 'x') read_overrides(contents, pending);
    if (kind == 'L') pending["path"] = until_zero(contents.view());
    if (kind != '0' && kind != '\0') continue;
    entries.push_back(
        {own.contains("path") ? std::string(own.at("path")) : declared_name(header), contents});
  }
  return entries;
}

}  // namespace trueshape

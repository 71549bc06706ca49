#include "io/containers/zip_writer.h"

#include <algorithm>

#include "core/base/bytes.h"
#include "core/base/integers.h"
#include "io/containers/deflate.h"
#include "io/containers/numbers.h"
#include "io/containers/zip_format.h"

namespace trueshape {
namespace {

constexpr uint16_t kVersion = 20;
constexpr uint16_t kZip64Version = 45;
constexpr uint16_t kMadeOnUnix = 3 << 8;
constexpr uint32_t kReadableFile = 0100644U << 16;
constexpr uint16_t kUtf8Names = 1 << 11;
constexpr uint16_t kEarliestDate = 1 << 5 | 1;  // 1980-01-01
constexpr uint16_t kAlignmentField = 0xa11e;    // registered in APPNOTE
constexpr uint16_t kAlignment = 64;
constexpr uint64_t kLongestName = 0xffff;
constexpr uint64_t kMostEntries = 0xffff;

struct Entry {
  std::string_view name;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint32_t crc = 0;

  bool is_zip64() const { return std::max(size, offset) >= zip::kOverflowed; }
};

// What the local and the central header share, up to the length of their extra fields.
void append_description(std::string& out, const Entry& entry) {
  const uint32_t size = entry.is_zip64() ? zip::kOverflowed : entry.size;
  append_numbers<uint16_t>(out, {entry.is_zip64() ? kZip64Version : kVersion, kUtf8Names,
                                 zip::kStored, 0, kEarliestDate});
  append_numbers<uint32_t>(out, {entry.crc, size, size});
  append_number<uint16_t>(out, entry.name.size());
}

std::string zip64_field(std::initializer_list<uint64_t> values) {
  std::string field;
  append_numbers<uint16_t>(field, {zip::kZip64Field, 8 * values.size()});
  append_numbers<uint64_t>(field, values);
  return field;
}

std::string local_header(const Entry& entry) {
  std::string header(zip::kLocalHeader);
  append_description(header, entry);
  std::string extras = entry.is_zip64() ? zip64_field({entry.size, entry.size}) : "";
  const uint64_t end = entry.offset + header.size() + 2 + entry.name.size() + extras.size() + 6;
  const uint64_t padding = round_up(end, kAlignment) - end;
  append_numbers<uint16_t>(extras, {kAlignmentField, 2 + padding, kAlignment});
  extras.append(padding, '\0');
  append_number<uint16_t>(header, extras.size());
  return header.append(entry.name).append(extras);
}

std::string central_header(const Entry& entry) {
  std::string header(zip::kCentralHeader);
  append_number<uint16_t>(header, kMadeOnUnix | kZip64Version);
  append_description(header, entry);
  const std::string extras =
      entry.is_zip64() ? zip64_field({entry.size, entry.size, entry.offset}) : "";
  append_numbers<uint16_t>(header, {extras.size(), 0, 0, 0});  // no comment, disk or attributes
  append_numbers<uint32_t>(header,
                           {kReadableFile, entry.is_zip64() ? zip::kOverflowed : entry.offset});
  return header.append(entry.name).append(extras);
}

std::string end_records(uint64_t count, uint64_t directory_size, uint64_t directory_offset) {
  std::string end;
  if (count >= kMostEntries || std::max(directory_size, directory_offset) >= zip::kOverflowed) {
    end = zip::kEnd64;
    append_number<uint64_t>(end, 44);  // the size of the rest
    append_numbers<uint16_t>(end, {kZip64Version, kZip64Version});
    append_numbers<uint32_t>(end, {0, 0});  // disks
    append_numbers<uint64_t>(end, {count, count, directory_size, directory_offset});
    end += zip::kEnd64Locator;
    append_number<uint32_t>(end, 0);
    append_number<uint64_t>(end, directory_offset + directory_size);
    append_number<uint32_t>(end, 1);
  }
  const auto capped = [](uint64_t value) { return std::min<uint64_t>(value, zip::kOverflowed); };
  count = std::min(count, kMostEntries);
  end += zip::kEnd;
  append_numbers<uint16_t>(end, {0, 0, count, count});
  append_numbers<uint32_t>(end, {capped(directory_size), capped(directory_offset)});
  append_number<uint16_t>(end, 0);  // no comment
  return end;
}

}  // namespace

bool ZipWriter::has_written(std::string_view archive) {
  std::string fields;
  append_numbers<uint16_t>(fields, {kUtf8Names, zip::kStored, 0, kEarliestDate});
  constexpr size_t kAfterVersion = 6;
  return archive.size() > kAfterVersion && archive.substr(kAfterVersion).starts_with(fields);
}

void ZipWriter::add(std::string_view name, std::span<const std::string_view> pieces) {
  if (name.size() > kLongestName) {
    fail(Code::kBadFile, "the name `{}...` is too long for a zip archive", name.substr(0, 40));
  }
  // Names come from the model, and some programs would unpack a name with `..` outside the folder.
  std::string folders = fmt::format("/{}/", name);
  std::ranges::replace(folders, '\\', '/');
  if (folders.find("/../") != std::string::npos) {
    fail_with_cause(name, Code::kBadFile, "the name `{}` would lead out of a zip archive", name);
  }
  Entry entry{.name = name, .offset = file_.size()};
  for (const std::string_view piece : pieces) {
    entry.size += piece.size();
    entry.crc = zip_crc(piece, entry.crc);
  }
  file_.write(local_header(entry));
  for (const std::string_view piece : pieces) file_.write(piece);
  directory_ += central_header(entry);
  ++count_;
}

void ZipWriter::commit(Sync sync) {
  file_.write(directory_ + end_records(count_, directory_.size(), file_.size()));
  file_.commit(sync);
}

}  // namespace trueshape

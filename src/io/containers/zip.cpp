#include "io/containers/zip.h"

#include <algorithm>

#include "core/base/borrowed_files.h"
#include "core/base/os.h"
#include "io/containers/deflate.h"
#include "io/containers/zip_format.h"

namespace trueshape {
namespace {

constexpr size_t kEndSize = 22;
constexpr size_t kLocatorSize = 20;
constexpr size_t kLongestComment = 0xffff;

void expect(ByteReader& reader, std::string_view signature) {
  if (reader.text(signature.size()) != signature) {
    reader.bytes().fail("corrupt: no zip record at offset {}", reader.position() - 4);
  }
}

Bytes find_directory(const Bytes& file) {
  const size_t tail = file.size() - std::min(file.size(), kEndSize + kLongestComment);
  const size_t found = file.view().substr(tail).rfind(zip::kEnd);
  if (found == std::string_view::npos) {
    file.fail("cut short: the directory that ends every zip archive is missing");
  }
  const size_t end = tail + found;
  const bool is_zip64 =
      end >= kLocatorSize && file.view().substr(end - kLocatorSize).starts_with(zip::kEnd64Locator);
  ByteReader reader(file, end + 12);
  if (is_zip64) {
    reader.seek(end - kLocatorSize + 8);
    reader.seek(reader.read<uint64_t>());
    expect(reader, zip::kEnd64);
    reader.skip(36);  // versions, disks and counts
  }
  const uint64_t size = reader.read_unsigned(is_zip64 ? 8 : 4);
  return file.slice(reader.read_unsigned(is_zip64 ? 8 : 4), size);
}

void read_zip64_sizes(ByteReader extras, ZipArchive::Entry& entry) {
  while (extras.remaining() >= 4) {
    const auto id = extras.read<uint16_t>();
    ByteReader field(extras.take(extras.read<uint16_t>()));
    if (id != zip::kZip64Field) continue;
    for (uint64_t* value : {&entry.size, &entry.packed_size, &entry.header_offset}) {
      if (*value == zip::kOverflowed) *value = field.read<uint64_t>();
    }
  }
}

ZipArchive::Entry read_entry(ByteReader& directory) {
  ZipArchive::Entry entry;
  expect(directory, zip::kCentralHeader);
  directory.skip(4);  // versions
  entry.encrypted = (directory.read<uint16_t>() & 1) != 0;
  entry.method = directory.read<uint16_t>();
  directory.skip(4);  // time and date
  entry.crc = directory.read<uint32_t>();
  entry.packed_size = directory.read<uint32_t>();
  entry.size = directory.read<uint32_t>();
  const auto name_size = directory.read<uint16_t>();
  const auto extras_size = directory.read<uint16_t>();
  const auto comment_size = directory.read<uint16_t>();
  directory.skip(8);  // disk and attributes
  entry.header_offset = directory.read<uint32_t>();
  entry.name = directory.text(name_size);
  std::ranges::replace(entry.name, '\\', '/');
  read_zip64_sizes(ByteReader(directory.take(extras_size)), entry);
  directory.skip(comment_size);
  return entry;
}

void require_crc(const Bytes& contents, uint32_t stored) {
  // Piece by piece, so that a mapped file is never resident as a whole.
  constexpr size_t kPiece = 2 << 20;
  uint32_t crc = 0;
  for (size_t done = 0; done < contents.size(); done += kPiece) {
    const std::string_view piece = contents.view().substr(done, kPiece);
    crc = zip_crc(piece, crc);
    os::release_file_pages(piece.data(), piece.size());
  }
  if (crc != stored) contents.fail("corrupt: its checksum does not match");
}

}  // namespace

bool ZipArchive::has_signature(const Bytes& file) {
  return file.view().starts_with(zip::kLocalHeader) || file.view().starts_with(zip::kEnd);
}

ZipArchive::ZipArchive(Bytes file) : file_(std::move(file)) {
  // Entries that overlap would let a small archive unpack without limit.
  uint64_t unclaimed = file_.size();
  uint64_t total_size = 0;
  for (ByteReader directory(find_directory(file_)); directory.remaining() > 0;) {
    Entry entry = read_entry(directory);
    if (entry.packed_size > unclaimed) {
      file_.fail("corrupt: `{}` claims more bytes than the archive has", entry.name);
    }
    unclaimed -= entry.packed_size;
    total_size += entry.size;
    if (!entry.name.ends_with('/')) entries_.push_back(std::move(entry));
  }
  refuse_decompression_bomb(file_, file_.size(), total_size);
}

const ZipArchive::Entry* ZipArchive::find(std::string_view name) const {
  // Of two entries with one name, Python takes the last.
  const auto found = std::ranges::find(entries_.rbegin(), entries_.rend(), name, &Entry::name);
  return found == entries_.rend() ? nullptr : &*found;
}

Bytes ZipArchive::read(const Entry& entry) const {
  ByteReader reader(file_, entry.header_offset);
  expect(reader, zip::kLocalHeader);
  reader.skip(22);  // what the directory has already said
  const auto name_size = reader.read<uint16_t>();
  reader.skip(name_size + reader.read<uint16_t>());
  const Bytes packed(fmt::format("{}/{}", file_.file_name(), entry.name),
                     reader.text(entry.packed_size), file_.owner());

  if (entry.encrypted) packed.fail("encrypted; unpack the archive with its password first");
  const bool deflated = entry.method == zip::kDeflated;
  if (!deflated && entry.method != zip::kStored) {
    packed.fail("compressed by zip method {}, and only deflate can be read", entry.method);
  }
  Bytes contents = deflated ? inflate(packed, entry.size, Framing::kRaw) : packed;
  if (contents.size() != entry.size) {
    packed.fail("corrupt: it has {} bytes, not the {} declared", contents.size(), entry.size);
  }
  const auto verify = [contents, crc = entry.crc] { require_crc(contents, crc); };
  deflated ? verify() : verify_checksum(contents, verify);
  return contents;
}

}  // namespace trueshape

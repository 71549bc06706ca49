#include "io/containers/hdf5/file.h"

#include <algorithm>

#include "io/containers/hdf5/checksum.h"

namespace trueshape::hdf5 {

uint64_t Cursor::address() {
  const uint64_t value = read_unsigned(address_width_);
  return value == kNoAddress >> (64 - 8 * address_width_) ? kNoAddress : value;
}

void Cursor::expect(std::string_view signature) {
  const uint64_t start = position();
  if (text(signature.size()) != signature) {
    bytes().fail("corrupt: the HDF5 structure at offset {} should start with {}", start, signature);
  }
}

void Cursor::expect_checksum(uint64_t start) {
  const uint32_t computed = metadata_checksum(bytes().slice(start, position() - start).view());
  if (read<uint32_t>() != computed) fail_checksum(bytes(), start);
}

void fail_checksum(const Bytes& file, uint64_t address) {
  file.fail("corrupt: the checksum of the HDF5 structure at offset {} does not match", address);
}

std::optional<uint64_t> File::find_superblock(std::string_view contents) {
  for (uint64_t at = 0; at < contents.size(); at = std::max<uint64_t>(512, 2 * at)) {
    if (contents.substr(at).starts_with(kSignature)) return at;
  }
  return std::nullopt;
}

File::File(const Bytes& whole) {
  const std::optional<uint64_t> start = find_superblock(whole.view());
  if (!start) whole.fail("not an HDF5 file");
  bytes_ = whole.slice(*start);

  ByteReader reader(bytes_, kSignature.size());
  const auto version = reader.read<uint8_t>();
  if (version > 3) whole.fail("corrupt or too new: its HDF5 superblock has version {}", version);
  if (version < 2) reader.skip(4);  // the versions of other structures
  address_width_ = reader.read<uint8_t>();
  length_width_ = reader.read<uint8_t>();
  for (const uint8_t width : {address_width_, length_width_}) {
    if (width != 2 && width != 4 && width != 8) whole.fail("corrupt: {}-byte addresses", width);
  }
  reader.skip(version == 0 ? 9 : version == 1 ? 13 : 1);  // B-tree sizes and flags

  Cursor cursor = at(reader.position());
  const uint64_t base = cursor.address();
  cursor.address();  // free space, or the superblock's extension
  const uint64_t end = cursor.address();
  if (end < base || end - base > bytes_.size()) {
    whole.fail("cut short: it has {} bytes of the {} that its header declares", whole.size(), end);
  }
  if (version < 2) cursor.skip(address_width_ + length_width_);  // the driver, the root's name
  root_ = cursor.address();
  if (version >= 2) cursor.expect_checksum(0);
}

}  // namespace trueshape::hdf5

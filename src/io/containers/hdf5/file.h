// The lowest layer of the reader: the superblock, and addresses relative to it.
#pragma once

#include <optional>

#include "core/base/bytes.h"
#include "io/containers/hdf5/format.h"

namespace trueshape::hdf5 {

// A ByteReader that knows how wide this file's addresses and lengths are.
class Cursor : public ByteReader {
 public:
  Cursor(ByteReader reader, uint8_t address_width, uint8_t length_width)
      : ByteReader(std::move(reader)), address_width_(address_width), length_width_(length_width) {}

  uint8_t byte() { return read<uint8_t>(); }
  uint64_t length() { return read_unsigned(length_width_); }
  // Returns kNoAddress for the format's undefined address.
  uint64_t address();
  // Reads and checks the four-letter signature that opens most structures.
  void expect(std::string_view signature);
  // Reads and checks the checksum of the structure that runs from `start` up to here.
  void expect_checksum(uint64_t start);

 private:
  uint8_t address_width_;
  uint8_t length_width_;
};

[[noreturn]] void fail_checksum(const Bytes& file, uint64_t address);

class File {
 public:
  // Where the superblock starts: at 0, or after a user block.
  static std::optional<uint64_t> find_superblock(std::string_view contents);

  explicit File(const Bytes& whole);

  // From the superblock on, so that an address is an offset.
  const Bytes& bytes() const { return bytes_; }
  uint64_t root() const { return root_; }
  uint8_t address_width() const { return address_width_; }
  uint8_t length_width() const { return length_width_; }

  Cursor at(uint64_t address) const {
    return {ByteReader(bytes_, address), address_width_, length_width_};
  }
  // A cursor confined to `part` of the file.
  Cursor over(std::string_view part) const {
    return {ByteReader(bytes_.slice(part)), address_width_, length_width_};
  }

 private:
  Bytes bytes_;
  uint64_t root_ = kNoAddress;
  uint8_t address_width_ = 8;
  uint8_t length_width_ = 8;
};

}  // namespace trueshape::hdf5

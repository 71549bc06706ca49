#include "io/containers/hdf5/heaps.h"

#include <algorithm>
#include <bit>

#include "io/containers/hdf5/btree.h"
#include "io/containers/hdf5/checksum.h"

namespace trueshape::hdf5 {

std::string_view GlobalHeap::object(uint64_t collection, uint32_t index) {
  if (!collections_.contains(collection)) collections_[collection] = read_collection(collection);
  const Collection& objects = collections_[collection];
  const auto found = objects.find(index);
  if (found == objects.end()) {
    file_.bytes().fail("corrupt: the heap at offset {} has no string {}", collection, index);
  }
  return found->second;
}

GlobalHeap::Collection GlobalHeap::read_collection(uint64_t address) const {
  // The collection and each object in it start with eight bytes and a length, padded.
  constexpr uint64_t kHeaderSize = 16;
  Cursor header = file_.at(address);
  header.expect("GCOL");
  header.skip(4);
  Cursor cursor = file_.over(file_.at(address).text(header.length()));
  Collection objects;
  for (uint64_t at = kHeaderSize; at + kHeaderSize <= cursor.bytes().size();) {
    cursor.seek(at);
    const auto index = cursor.read<uint16_t>();
    if (index == 0) break;  // the rest is free
    cursor.skip(6);
    const uint64_t size = cursor.length();
    cursor.seek(at + kHeaderSize);
    objects[index] = cursor.text(size);
    at += kHeaderSize + padded_to_8(size);
  }
  return objects;
}

FractalHeap::FractalHeap(const File& file, uint64_t address) : file_(file) {
  Cursor header = file.at(address);
  header.expect("FRHP");
  header.skip(3);  // version, length of ids
  const bool is_filtered = header.read<uint16_t>() != 0;
  direct_blocks_have_checksums_ = (header.byte() & 2) != 0;
  header.skip(4 + file.length_width());  // largest managed object, next huge id
  huge_index_ = header.address();
  header.skip(9 * file.length_width() + file.address_width());  // statistics
  blocks_per_row_ = header.read<uint16_t>();
  first_block_size_ = header.length();
  largest_direct_block_ = header.length();
  offset_width_ = (header.read<uint16_t>() + 7) / 8;
  header.skip(2);  // rows at the start
  root_ = header.address();
  root_rows_ = header.read<uint16_t>();
  if (is_filtered || blocks_per_row_ == 0 || first_block_size_ == 0 || offset_width_ > 7) {
    file.bytes().fail("the HDF5 heap at offset {} is corrupt or compressed", address);
  }
  header.expect_checksum(address);
}

std::string_view FractalHeap::object(std::string_view id) {
  constexpr int kManaged = 0;
  constexpr int kHuge = 1;
  Cursor cursor = file_.over(id);
  const uint8_t first = cursor.byte();
  switch (first >> 4) {
    case kManaged: {
      const uint64_t offset = cursor.read_unsigned(offset_width_);
      return managed_object(offset, cursor.read_unsigned(cursor.remaining()));
    }
    case kHuge:
      return huge_object(cursor.read_unsigned(cursor.remaining()));
    default:  // a tiny object, stored in the id itself
      return cursor.text((first & 0xf) + 1);
  }
}

void FractalHeap::verify_table(uint64_t address, uint64_t rows) {
  if (!verified_.insert(address).second) return;
  Cursor table = file_.at(address);
  table.skip(5 + offset_width_ + (1 + rows * blocks_per_row_) * file_.address_width());
  table.expect_checksum(address);
}

// A direct block's checksum lies in its own header, and is computed with that field zeroed.
void FractalHeap::verify_direct_block(uint64_t address, uint64_t size) {
  if (!direct_blocks_have_checksums_ || !verified_.insert(address).second) return;
  ByteReader block(file_.bytes().slice(address, size), 5 + file_.address_width() + offset_width_);
  std::string blanked(block.bytes().view());
  blanked.replace(block.position(), kChecksumSize, kChecksumSize, '\0');
  if (block.read<uint32_t>() != metadata_checksum(blanked)) fail_checksum(file_.bytes(), address);
}

// An indirect block is a table of blocks. The blocks in its first two rows have the first size, and
// each later row doubles that size. Blocks too large to be direct are tables again.
std::string_view FractalHeap::managed_object(uint64_t offset, uint64_t size) {
  constexpr int kDeepest = 16;
  uint64_t block = root_;
  uint64_t block_size = first_block_size_;
  uint64_t rows = root_rows_;
  bool is_direct = rows == 0;
  for (int depth = 0; !is_direct && depth < kDeepest; ++depth) {
    const int row = std::bit_width(offset / first_block_size_ / blocks_per_row_);
    block_size = first_block_size_ << std::max(row - 1, 0);
    const uint64_t column = offset / block_size % blocks_per_row_;
    Cursor table = file_.at(block);
    table.expect("FHIB");
    verify_table(block, rows);
    table.skip(1 + file_.address_width() + offset_width_);
    table.skip((row * blocks_per_row_ + column) * file_.address_width());
    block = table.address();
    offset %= block_size;
    rows = std::bit_width(block_size / first_block_size_ / blocks_per_row_);
    is_direct = block_size <= largest_direct_block_;
  }
  Cursor cursor = file_.at(block);
  cursor.expect("FHDB");
  verify_direct_block(block, block_size);
  cursor.seek(block + offset);
  return cursor.text(size);
}

std::string_view FractalHeap::huge_object(uint64_t key) const {
  for (const std::string_view record : list_btree2(file_, huge_index_)) {
    Cursor cursor = file_.over(record);
    const uint64_t address = cursor.address();
    const uint64_t size = cursor.length();
    if (cursor.length() == key) return file_.at(address).text(size);
  }
  file_.bytes().fail("corrupt: a large attribute is missing from its heap");
}

}  // namespace trueshape::hdf5

// Where HDF5 keeps things of varying size.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "io/containers/hdf5/file.h"

namespace trueshape::hdf5 {

// Holds variable-length strings.
class GlobalHeap {
 public:
  explicit GlobalHeap(const File& file) : file_(file) {}

  std::string_view object(uint64_t collection, uint32_t index);

 private:
  using Collection = std::unordered_map<uint32_t, std::string_view>;

  Collection read_collection(uint64_t address) const;

  const File& file_;
  std::unordered_map<uint64_t, Collection> collections_;
};

// Holds the links or the attributes of an object that has many.
class FractalHeap {
 public:
  FractalHeap(const File& file, uint64_t address);

  std::string_view object(std::string_view id);

 private:
  std::string_view managed_object(uint64_t offset, uint64_t size);
  void verify_table(uint64_t address, uint64_t rows);
  void verify_direct_block(uint64_t address, uint64_t size);
  std::string_view huge_object(uint64_t key) const;

  const File& file_;
  uint64_t huge_index_;
  uint64_t blocks_per_row_;
  uint64_t first_block_size_;
  uint64_t largest_direct_block_;
  size_t offset_width_;
  uint64_t root_;
  uint16_t root_rows_;  // 0 if it is a direct block
  bool direct_blocks_have_checksums_;
  std::unordered_set<uint64_t> verified_;
};

}  // namespace trueshape::hdf5

#pragma once

#include <string>
#include <vector>

#include "io/containers/hdf5/array_type.h"
#include "io/containers/hdf5/filters.h"

namespace trueshape::hdf5 {

// A dataset that is stored as chunks of one shape, each filtered separately.
class ChunkedStorage {
 public:
  // `layout` is the layout message, positioned after its `version` and class. Reads the index of
  // chunks, so that a dataset with missing chunks is refused before memory is allocated for it.
  ChunkedStorage(File file, std::string name, ArrayType type, std::vector<Filter> filters,
                 int version, Cursor layout);

  // The elements in row-major order, still encoded.
  Bytes assemble() const;

 private:
  struct Chunk {
    Extents origin;
    Bytes stored;
    uint32_t skipped_filters = 0;  // one bit each
  };

  void read_chunk_extents(Cursor& layout, int dimensions, size_t width);
  void read_version4_index(Cursor& layout);
  void read_btree(uint64_t address);
  void read_fixed_array(uint64_t address);
  Extents origin_of(uint64_t index) const;
  void add(Extents origin, uint64_t address, uint64_t size, uint32_t skipped_filters);
  void require_every_chunk();
  Bytes unfilter(const Chunk& chunk) const;
  void place(const char* chunk, const Extents& origin, char* array) const;

  File file_;
  std::string name_;
  ArrayType type_;
  std::vector<Filter> filters_;
  Extents chunk_extents_;
  uint64_t chunk_size_ = 0;
  bool edges_are_unfiltered_ = false;
  std::vector<Chunk> chunks_;
};

}  // namespace trueshape::hdf5

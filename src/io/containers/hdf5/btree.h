// HDF5's two kinds of B-tree. We only ever list them, so their keys' order does not matter.
#pragma once

#include <vector>

#include "io/containers/hdf5/file.h"

namespace trueshape::hdf5 {

struct TreeLeaf {
  std::string_view key;
  uint64_t address;
};

// What a version 1 tree points at: the symbol nodes of a group, or the chunks of a dataset.
std::vector<TreeLeaf> list_btree1(const File& file, uint64_t address, size_t key_size);

// The records of a version 2 tree.
std::vector<std::string_view> list_btree2(const File& file, uint64_t address);

}  // namespace trueshape::hdf5

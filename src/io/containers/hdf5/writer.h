// Writing HDF5 files that h5py opens.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/base/stored_tensor.h"

namespace trueshape::hdf5 {

// A dataset if it has data, and otherwise a group. Strings are written with variable length, so an
// attribute may hold text of any size, but no more than about 4,000 strings.
struct Node {
  std::map<std::string, Tensor> attributes;
  std::map<std::string, Node> members;
  StoredTensor data;

  // The node at `path`, such as "dense/kernel:0". Those that are missing on the way are added.
  Node& operator[](std::string_view path);
};

// The bytes of a file, in pieces so that the elements of datasets need not be copied.
struct EncodedFile {
  std::vector<std::string_view> pieces;
  // What the pieces point into.
  std::deque<std::string> structures;
  std::vector<Tensor> tensors;
};

EncodedFile encode(const Node& root);
void write(const std::filesystem::path& path, const Node& root);

}  // namespace trueshape::hdf5

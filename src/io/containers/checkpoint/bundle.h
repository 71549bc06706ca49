// TensorFlow's checkpoints: `X.index` and `X.data-00000-of-00001`, where X is the prefix.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "core/base/stored_tensor.h"
#include "io/containers/folder.h"

namespace trueshape::checkpoint {

struct Bundle {
  // An entry that no Tensor can hold, such as an iterator's state. It is only ever written back.
  struct Opaque {
    Bytes entry;
    Bytes data;
  };

  // A partitioned variable is one tensor. Reading a tensor verifies its checksum.
  std::map<std::string, StoredTensor, std::less<>> tensors;
  std::map<std::string, Opaque> opaque;
};

// Reads the index, and verifies that every shard is there and long enough.
Bundle read_bundle(const Folder& folder, const std::string& prefix);

// Writes one shard. TensorFlow restores the parts of a partitioned variable from the whole.
void write_bundle(const Bundle& bundle, const std::filesystem::path& prefix);

}  // namespace trueshape::checkpoint

// The files that users give as inputs and labels.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/base/bytes.h"
#include "trueshape/tensor.h"

namespace trueshape::data {

// One array, table or image, as its file has it.
struct Item {
  enum class Kind : uint8_t {
    kArray,  // from NumPy or JSON
    kTable,
    kImage,
    kOther,  // of use only to a model that decodes it
  };

  Kind kind = Kind::kArray;
  std::string name;    // its key in an .npz or a JSON object; otherwise empty
  std::string source;  // what findings call it: "x.npy", "data.npz[mask]"
  Tensor tensor;       // of an array
  Bytes file;          // how to read a table or an image depends on what it is fitted to
};

// Says what kind of file it is instead, and how to make one that can be read.
[[noreturn]] void refuse_other(const Item& item);

// Recognises .npy, .npz, JSON, CSV and images by their content. Gives at least one item.
std::vector<Item> read_file(const std::filesystem::path& path);
std::vector<Item> read_file(const Bytes& file);

}  // namespace trueshape::data

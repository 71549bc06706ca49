// The files that users give as inputs and labels.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "trueshape/tensor.h"

namespace trueshape::data {

// One array, table or image, as its file has it.
struct Item {
  enum class Kind : uint8_t {
    kArray,  // from NumPy: its type and shape are meant
    kJson,   // nested lists: their shape is meant, their type is a guess
    kTable,  // [rows, columns] from CSV
    kImage,  // still encoded, in `file`
  };

  Kind kind = Kind::kArray;
  std::string name;    // its key in an .npz or a JSON object; otherwise empty
  std::string source;  // what findings call it: "x.npy", "data.npz[mask]"
  Tensor tensor;       // none for an image
  Bytes file;
};

// Recognises .npy, .npz, JSON, CSV and images by their content. Gives at least one item.
std::vector<Item> read_file(const std::filesystem::path& path);
std::vector<Item> read_file(const Bytes& file);

}  // namespace trueshape::data

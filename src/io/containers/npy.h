// NumPy's .npy and .npz files.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "core/base/bytes.h"
#include "trueshape/tensor.h"

namespace trueshape {

struct NamedArray {
  std::string name;
  Tensor tensor;
};

constexpr std::string_view kNpySignature = "\x93NUMPY";

bool has_npy_signature(const Bytes& file);

// Elements are used in place where the file allows it, so an array may be larger than memory.
// Unicode strings become UTF-8.
Tensor read_npy(const Bytes& file);
std::vector<NamedArray> read_npz(const Bytes& file);

// Strings are written as bytes (`S`), and bfloat16, which NumPy lacks, as float32.
void write_npy(const std::filesystem::path& path, const Tensor& tensor);
void write_npz(const std::filesystem::path& path, std::span<const NamedArray> arrays);

// Whether write_npy() or write_npz() wrote the file, rather than NumPy.
bool holds_written_arrays(const Bytes& file);

}  // namespace trueshape

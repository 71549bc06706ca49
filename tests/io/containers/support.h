// Helpers for the tests of readers.
#pragma once

#include <functional>
#include <map>
#include <random>

#include "core/base/os.h"
#include "io/containers/npy.h"
#include "support/findings.h"

namespace trueshape {

using Arrays = std::map<std::string, Tensor>;

inline Bytes fixture(const std::string& name) {
  return os::map_file("tests/io/containers/fixtures/" + name);
}

inline Arrays arrays_in(const Bytes& npz) {
  Arrays arrays;
  for (const NamedArray& array : read_npz(npz)) arrays[array.name] = array.tensor;
  return arrays;
}

// Type, shape and elements, in a form that compares and prints.
inline std::string spelled(const Tensor& tensor) {
  const std::string type = fmt::format("{} {} ", tensor.dtype(), tensor.extents());
  if (tensor.dtype() == DType::kString)
    return type + fmt::format("{}", tensor.values<std::string>());
  return type + fmt::format("{:02x}",
                            fmt::join(std::span(tensor.data<uint8_t>(), tensor.byte_size()), ""));
}

inline void expect_same(const Arrays& actual, const Arrays& expected) {
  EXPECT_EQ(actual.size(), expected.size());
  for (const auto& [name, tensor] : expected) {
    ASSERT_TRUE(actual.contains(name)) << name;
    EXPECT_EQ(spelled(actual.at(name)), spelled(tensor)) << name;
  }
}

// Reads copies of `file` that are cut short or have one byte changed. Each must be read, or be
// refused with a finding that names the file.
inline void expect_to_survive_damage(const Bytes& file, int copies,
                                     const std::function<void(const Bytes&)>& read) {
  std::mt19937 random(file.size());
  int refused = 0;
  for (int i = 0; i < copies; ++i) {
    std::string damaged(file.view());
    const size_t at = random() % damaged.size();
    damaged[at] = static_cast<char>(i % 2 == 0 ? random() : damaged[at] ^ 1 << random() % 8);
    if (i % 10 == 0) damaged = damaged.substr(0, at);
    try {
      read(Bytes("damaged", damaged));
    } catch (const Error& error) {
      EXPECT_THAT(error, testing::Property(&Error::what, testing::HasSubstr("damaged"))) << at;
      ++refused;
    }
  }
  EXPECT_GT(refused, 0) << file.file_name();
}

}  // namespace trueshape

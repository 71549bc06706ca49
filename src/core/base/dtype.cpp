#include "trueshape/dtype.h"

#include <array>
#include <string>
#include <vector>

#include "trueshape/tensor.h"

namespace trueshape {
namespace {

struct DTypeFacts {
  std::string_view name;
  size_t size;
};

// In the order of the enum.
constexpr std::array<DTypeFacts, 17> kFacts = {{
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"bool", 1},
    {"complex64", 8},
    {"string", sizeof(std::string)},
    {"list", sizeof(std::vector<Tensor>)},
    {"unknown", 0},
}};

}  // namespace

std::string_view name_of(DType dtype) { return kFacts[static_cast<size_t>(dtype)].name; }

size_t size_of(DType dtype) { return kFacts[static_cast<size_t>(dtype)].size; }

std::optional<DType> parse_dtype(std::string_view name) {
  for (size_t i = 0; i <= static_cast<size_t>(DType::kString); ++i) {
    if (kFacts[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

}  // namespace trueshape

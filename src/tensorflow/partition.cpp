#include "tensorflow/partition.h"

#include <algorithm>
#include <sstream>

#include "ops/strided.h"

namespace trueshape::tensorflow {
namespace {

struct Partition {
  Extents extents;
  ops::Layout layout;  // within the whole
};

Partition parse(const std::string& spec, const Extents& whole) {
  std::istringstream text(spec);
  Extents declared(whole.size());
  for (int64_t& size : declared) text >> size;
  Partition part{whole, ops::row_major(whole)};
  bool fits = declared == whole;
  for (size_t axis = 0; axis < whole.size() && fits; ++axis) {
    int64_t start = 0;
    char mark = 0;
    text.ignore();  // the space or the colon before each axis
    if (text.peek() == '-') {
      text.ignore();
    } else {
      text >> start >> mark >> part.extents[axis];
    }
    fits =
        text && start >= 0 && part.extents[axis] >= 0 && start <= whole[axis] - part.extents[axis];
    if (fits) part.layout.offset += start * part.layout.strides[axis];
  }
  if (!fits)
    fail(Code::kWeightShape, "it is the part `{}` of a variable, but the stored one is {}", spec,
         whole);
  return part;
}

}  // namespace

StoredTensor read_partition(const StoredTensor& whole, const std::string& spec) {
  const Partition part = parse(spec, whole.extents());
  return {whole.dtype(), part.extents, [=] {
            Tensor copy(whole.dtype(), part.extents);
            ops::copy_strided(part.extents, whole.read(), part.layout, copy,
                              ops::row_major(part.extents));
            return copy;
          }};
}

Tensor write_partition(const Tensor& whole, const std::string& spec, const Tensor& part) {
  const Partition place = parse(spec, whole.extents());
  Tensor copy = whole.clone();
  ops::copy_strided(place.extents, part, ops::row_major(place.extents), copy, place.layout);
  return copy;
}

}  // namespace trueshape::tensorflow

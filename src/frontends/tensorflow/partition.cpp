#include "frontends/tensorflow/partition.h"

#include <algorithm>
#include <charconv>

#include "core/ops/strided.h"

namespace trueshape::tensorflow {
namespace {

struct Partition {
  Extents extents;
  ops::Layout layout;  // within the whole
};

Partition parse(const std::string& spec, const Extents& whole) {
  std::string_view text = spec;
  // Consumes a field and the space, comma or colon after it. A field that is not a number gives -1.
  const auto next = [&] {
    const std::string_view field = text.substr(0, text.find_first_of(" ,:"));
    text.remove_prefix(std::min(field.size() + 1, text.size()));
    int64_t number = -1;
    std::from_chars(std::to_address(field.begin()), std::to_address(field.end()), number);
    return number;
  };
  Partition part{whole, ops::row_major(whole)};
  bool fits = std::ranges::all_of(whole, [&](int64_t size) { return next() == size; });
  for (size_t axis = 0; axis < whole.size() && fits; ++axis) {
    const bool is_whole = text.starts_with('-');
    const int64_t start = next();
    if (is_whole) continue;
    part.extents[axis] = next();
    fits = start >= 0 && part.extents[axis] >= 0 && start <= whole[axis] - part.extents[axis];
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

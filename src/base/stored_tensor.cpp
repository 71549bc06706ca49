#include "base/stored_tensor.h"

#include "base/integers.h"
#include "base/os.h"

namespace trueshape {

StoredTensor::StoredTensor(DType dtype, Extents extents, std::function<Tensor()> read)
    : dtype_(dtype), extents_(std::move(extents)), read_(std::move(read)) {}

StoredTensor::StoredTensor(Tensor tensor) : dtype_(tensor.dtype()), extents_(tensor.extents()) {
  read_ = [tensor = std::move(tensor)] { return tensor; };
}

StoredTensor::StoredTensor(DType dtype, Extents extents, Bytes bytes)
    : dtype_(dtype), extents_(std::move(extents)) {
  const auto width = static_cast<int64_t>(size_of(dtype));
  const int64_t needed = checked_multiply(size(), width);
  if (!is_plain(dtype) || needed != bytes.size()) {
    bytes.fail("a {} tensor of shape {} needs {} bytes, not {}", dtype, extents_, needed,
               bytes.size());
  }
  read_ = [dtype, width, extents = extents_, bytes = std::move(bytes)] {
    Tensor in_place = Tensor::view(dtype, extents, bytes.data(), bytes.owner());
    if (reinterpret_cast<uintptr_t>(bytes.data()) % width == 0) return in_place;
    Tensor aligned = in_place.clone();
    os::release_file_pages(bytes.data(), bytes.size());
    return aligned;
  };
}

int64_t StoredTensor::size() const { return element_count(extents_); }

}  // namespace trueshape

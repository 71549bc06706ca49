#include "core/base/stored_tensor.h"

#include <algorithm>
#include <cstring>

#include "core/base/borrowed_files.h"
#include "core/base/integers.h"
#include "core/base/os.h"
#include "core/base/tensor_access.h"

namespace trueshape {

StoredTensor::StoredTensor(DType dtype, Extents extents, std::function<Tensor()> read)
    : dtype_(dtype), extents_(std::move(extents)), read_(std::move(read)) {}

StoredTensor::StoredTensor(Tensor tensor) : dtype_(tensor.dtype()), extents_(tensor.extents()) {
  read_ = [tensor = std::move(tensor)] { return tensor; };
}

StoredTensor::StoredTensor(DType dtype, Extents extents, Bytes bytes)
    : dtype_(dtype), extents_(std::move(extents)) {
  const int64_t needed = checked_multiply(size(), static_cast<int64_t>(size_of(dtype)));
  if (!is_plain(dtype) || needed != bytes.size()) {
    bytes.fail("a {} tensor of shape {} needs {} bytes, not {}", dtype, extents_, needed,
               bytes.size());
  }
  read_ = [dtype, extents = extents_, bytes = std::move(bytes)] {
    verify_before_use(bytes);
    return Tensor::view(dtype, extents, bytes.data(), bytes.owner());
  };
}

Tensor StoredTensor::read() const {
  Tensor stored = read_();
  if (!is_plain(dtype_) || reinterpret_cast<uintptr_t>(stored.data()) % size_of(dtype_) == 0)
    return stored;
  // Copy in pieces and release each source piece, so that the tensor is never in memory twice.
  constexpr size_t kPiece = 1 << 20;
  Tensor aligned = TensorAccess::uninitialized(dtype_, extents_);
  for (size_t done = 0; done < stored.byte_size(); done += kPiece) {
    const std::byte* piece = stored.data<std::byte>() + done;
    const size_t size = std::min(kPiece, stored.byte_size() - done);
    std::memcpy(aligned.mutable_data<std::byte>() + done, piece, size);
    os::release_file_pages(piece, size);
  }
  return aligned;
}

int64_t StoredTensor::size() const { return element_count(extents_); }

}  // namespace trueshape

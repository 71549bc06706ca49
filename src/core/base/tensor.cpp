#include "trueshape/tensor.h"

#include <new>
#include <stdexcept>
#include <string>

#include "core/base/elements.h"
#include "core/base/fail.h"
#include "core/base/integers.h"
#include "core/base/memory_limit.h"
#include "core/base/os.h"
#include "core/base/tensor_access.h"

namespace trueshape {
namespace {

constexpr size_t kCacheLine = 64;

template <class T>
std::shared_ptr<void> allocate_objects(int64_t count) {
  return std::make_shared<T[]>(count);
}

}  // namespace

std::shared_ptr<std::byte> allocate_aligned(uint64_t bytes) {
  require_memory(bytes);
  const std::align_val_t alignment{bytes < kHugePage ? kCacheLine : kHugePage};
  auto* memory = static_cast<std::byte*>(::operator new(bytes, alignment));
  if (bytes >= kHugePage) os::prefer_huge_pages(memory, bytes);
  return {memory, [alignment](std::byte* unused) { ::operator delete(unused, alignment); }};
}

Tensor TensorAccess::uninitialized(DType dtype, Extents extents) {
  const int64_t count = element_count(extents);
  const int64_t bytes = checked_multiply(count, static_cast<int64_t>(size_of(dtype)));
  require_memory(bytes);
  std::shared_ptr<void> memory = dtype == DType::kString ? allocate_objects<std::string>(count)
                                 : dtype == DType::kList
                                     ? allocate_objects<std::vector<Tensor>>(count)
                                     : allocate_aligned(bytes);
  const void* data = memory.get();
  return Tensor::view(dtype, std::move(extents), data, std::move(memory));
}

void TensorAccess::resize(Tensor& tensor, std::span<const int64_t> extents) {
  tensor.size_ = element_count(extents);
  tensor.extents_.assign(extents.begin(), extents.end());
}

Tensor::Tensor(DType dtype, Extents extents)
    : Tensor(TensorAccess::uninitialized(dtype, std::move(extents))) {
  if (is_plain(dtype)) clear_elements(*this);
}

Tensor Tensor::view(DType dtype, Extents extents, const void* data,
                    std::shared_ptr<const void> owner) {
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.size_ = element_count(extents);
  tensor.extents_ = std::move(extents);
  tensor.data_ = const_cast<void*>(data);
  tensor.owner_ = std::move(owner);
  return tensor;
}

Tensor Tensor::clone() const {
  Tensor copy = TensorAccess::uninitialized(dtype_, extents_);
  copy_elements(*this, 0, copy, 0, size_);
  return copy;
}

Tensor Tensor::reshaped(Extents extents) const {
  if (element_count(extents) != size_) {
    throw std::invalid_argument(fmt::format("cannot reshape {} to {}", extents_, extents));
  }
  return view(dtype_, std::move(extents), data_, owner_);
}

Tensor Tensor::rows(int64_t begin, int64_t end) const {
  if (rank() == 0 || begin < 0 || begin > end || end > extents_[0]) {
    throw std::out_of_range(fmt::format("{} has no rows {} to {}", extents_, begin, end));
  }
  Extents extents = extents_;
  extents[0] = end - begin;
  const size_t row_bytes = element_count(std::span(extents_).subspan(1)) * size_of(dtype_);
  return view(dtype_, std::move(extents), data<std::byte>() + begin * row_bytes, owner_);
}

Tensor Tensor::cast(DType dtype) const {
  if (dtype == dtype_) return *this;
  Tensor converted = TensorAccess::uninitialized(dtype, extents_);
  convert_elements(*this, converted);
  return converted;
}

}  // namespace trueshape

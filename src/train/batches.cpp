#include "train/batches.h"

#include <numeric>
#include <random>

#include "core/base/elements.h"
#include "core/base/tensor_access.h"

namespace trueshape::train {
namespace {

template <class T>
void convert_to_floats(const Tensor& from, Tensor& to) {
  std::ranges::copy(from.values<T>(), to.mutable_data<float>());
}

// Pixels and NumPy's default doubles are common enough to be worth a tight loop.
void convert_row(const Tensor& from, Tensor& to) {
  const bool to_floats = to.dtype() == DType::kFloat32;
  if (to_floats && from.dtype() == DType::kUInt8) {
    convert_to_floats<uint8_t>(from, to);
  } else if (to_floats && from.dtype() == DType::kFloat64) {
    convert_to_floats<double>(from, to);
  } else {
    convert_elements(from, to);
  }
}

void slide(Tensor& row, const Tensor& whole, int64_t index) {
  TensorAccess::repoint(row, whole.data<std::byte>() + index * row.byte_size());
}

}  // namespace

void shuffle_order(std::span<int64_t> order, uint64_t seed) {
  std::iota(order.begin(), order.end(), 0);
  std::mt19937_64 random(seed);
  for (size_t left = order.size(); left > 1; --left)
    std::swap(order[left - 1], order[random() % left]);
}

Batch::Batch(const Dataset& dataset, int64_t size) : columns_(dataset.columns()) {
  for (const Column* column : columns_) {
    if (!column->has_rows()) {
      tensors_.push_back(column->array.cast(column->dtype));
      rows_.emplace_back();
      continue;
    }
    Extents extents;
    for (const ReportedDim& dim : *column->shape) extents.push_back(std::get<int64_t>(dim));
    extents.front() = size;
    const Tensor& tensor = tensors_.emplace_back(column->dtype, extents);
    rows_.push_back({column->array ? column->array.rows(0, 1) : Tensor(), tensor.rows(0, 1)});
  }
}

std::span<const Tensor> Batch::gather(std::span<const int64_t> samples, ThreadPool& threads) {
  for (size_t c = 0; c < columns_.size(); ++c) {
    const Column& column = *columns_[c];
    Tensor& tensor = tensors_[c];
    if (column.load) {
      threads.parallel_for(std::ssize(samples), [&](int64_t row, int) {
        const Tensor sample = column.load(samples[row]);
        copy_elements(sample, 0, tensor, row * sample.size(), sample.size());
      });
    } else if (column.has_rows()) {
      auto& [from, to] = rows_[c];
      for (int64_t row = 0; row < std::ssize(samples); ++row) {
        slide(from, column.array, samples[row]);
        slide(to, tensor, row);
        convert_row(from, to);
      }
    }
  }
  return tensors_;
}

}  // namespace trueshape::train

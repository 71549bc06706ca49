#include "train/split_feed.h"

#include <numeric>
#include <set>

#include "core/base/elements.h"
#include "core/base/tensor_access.h"
#include "train/ranks/ranks.h"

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

void require_steps(const Task& task, Pass pass, Split split, int64_t batch_size) {
  for (const int64_t size : std::set{std::min(batch_size, split.count), split.count % batch_size}) {
    if (size > 0) build_valid_step(task, pass, *split.dataset, {size});
  }
}

// The step for one size of batch, and the tensors that each such batch is gathered into.
class SplitFeed::Buffers {
 public:
  Buffers(StepDriver& driver, const Dataset& dataset, BatchSize size)
      : step(driver.compile(dataset, size)),
        share_(share_of(*size.samples)),
        columns_(dataset.columns()) {
    for (const Column* column : columns_) {
      if (!column->has_rows()) {
        tensors_.push_back(column->array.cast(column->dtype));
        rows_.emplace_back();
        continue;
      }
      Extents extents;
      for (const ReportedDim& dim : *column->shape) extents.push_back(std::get<int64_t>(dim));
      extents.front() = share_ ? share_->count : *size.samples;
      const Tensor& tensor = tensors_.emplace_back(column->dtype, extents);
      rows_.push_back({column->array ? column->array.rows(0, 1) : Tensor(), tensor.rows(0, 1)});
    }
  }

  // Gathers this rank's part of the samples.
  std::span<const Tensor> gather(std::span<const int64_t> samples, ThreadPool& threads) {
    if (share_) samples = samples.subspan(share_->first, share_->count);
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

  std::shared_ptr<CompiledStep> step;

 private:
  // Views of one row of a column's array and one row of its batch tensor. They are moved from row
  // to row without allocating.
  struct Rows {
    Tensor from;
    Tensor to;
  };

  std::optional<ops::BatchShard> share_;
  std::vector<const Column*> columns_;
  std::vector<Tensor> tensors_;
  std::vector<Rows> rows_;
};

SplitFeed::SplitFeed(StepDriver& driver, Split split, int64_t batch_size,
                     std::optional<uint64_t> seed)
    : driver_(driver),
      split_(split),
      batch_size_(std::min(batch_size, split.count)),
      seed_(seed),
      order_(split.count) {
  if (const int64_t left_over = split.count % batch_size_; left_over > 0)
    last_ = std::make_unique<Buffers>(driver, *split.dataset, BatchSize{left_over, left_over});
  full_ = std::make_unique<Buffers>(driver, *split.dataset, BatchSize{batch_size_});
  std::iota(order_.begin(), order_.end(), split.first);
}

SplitFeed::~SplitFeed() = default;

Progress SplitFeed::step() {
  const int64_t number = next_++;
  const double loss =
      driver_.step({buffers_for(number).step, [this, number] { return gather(number); }});
  return {number / steps() + 1, number % steps() + 1, steps(), samples_after(number), loss};
}

SplitFeed::Buffers& SplitFeed::buffers_for(int64_t number) const {
  return last_ && number % steps() == steps() - 1 ? *last_ : *full_;
}

int64_t SplitFeed::samples_after(int64_t number) const {
  return std::min((number % steps() + 1) * batch_size_, split_.count);
}

std::span<const Tensor> SplitFeed::gather(int64_t number) {
  const int64_t epoch = number / steps();
  if (seed_ && std::exchange(ordered_epoch_, epoch) != epoch) {
    // An odd multiplier keeps the epochs of neighbouring seeds apart.
    shuffle_order(order_, *seed_ * 0x9E3779B97F4A7C15 + epoch);
    for (int64_t& sample : order_) sample += split_.first;
  }
  const int64_t begin = number % steps() * batch_size_;
  const std::span samples = std::span(order_).subspan(begin, samples_after(number) - begin);
  std::span<const Tensor> tensors;
  Ranks::world().fail_together(
      [&] { tensors = buffers_for(number).gather(samples, driver_.threads()); });
  return tensors;
}

}  // namespace trueshape::train

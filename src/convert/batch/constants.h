// The ways in which a constant may hold the old batch size.
#pragma once

#include "convert/batch/batch_size.h"
#include "convert/emit/emitter.h"

namespace trueshape::converting {

// One pattern that a constant's values follow, and so one way to compute it for any batch.
struct BatchPattern {
  enum class Kind : uint8_t {
    kSize,      // one of its elements is a multiple of the batch size
    kInverse,   // it is one over such a multiple
    kRepeated,  // it has the same values for each sample
    kCounting,  // they go up by `step` from each sample to the next
  };

  TensorRef emit(Emitter& out, const BatchSize& batch) const;

  Kind kind = Kind::kSize;
  Tensor constant;
  int64_t element = 0;
  BatchLayout place;
  int64_t step = 0;
};

// All that are true of its values, the likelier first. Weights that differ from one sample to the
// next have none.
std::vector<BatchPattern> batch_patterns_of(const Tensor& constant, int64_t old_size);

// A float that a sum of `summed` terms over the samples is divided by, or multiplied by if it
// `is_inverse`. Empty unless it counts the samples, or all the terms.
std::optional<BatchPattern> sample_count_pattern(const Tensor& number, bool is_inverse,
                                                 int64_t summed, int64_t old_size);

// Lists and EnsureShape are told the shapes of tensors, and need not be. This takes out each size
// that may be the batch's, and returns whether there was any.
bool loosen_shape_hints(GraphDraft& draft, int64_t old_size);

}  // namespace trueshape::converting

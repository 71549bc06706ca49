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
    kRepeated,  // its values are the same for each sample
    kCounting,  // its values rise by `step` from each sample to the next
  };

  TensorRef emit(Emitter& out, const BatchSize& batch) const;

  Kind kind = Kind::kSize;
  Tensor constant;
  int64_t element = 0;
  BatchLayout place;
  int64_t step = 0;
};

// All the patterns that the constant matches, likeliest first. Weights that differ from one sample
// to the next match none.
std::vector<BatchPattern> batch_patterns_of(const Tensor& constant, int64_t old_size);

// The pattern of a float that divides a sum of `summed` terms over the samples, or that multiplies
// the sum if `is_inverse`. Empty unless it stands for the number of samples or of terms.
std::optional<BatchPattern> sample_count_pattern(const Tensor& number, bool is_inverse,
                                                 int64_t summed, int64_t old_size);

// Tensor lists and EnsureShape carry optional shape hints. This sets each hinted size that may be
// the batch size to -1, and returns whether there was any.
bool loosen_shape_hints(GraphDraft& draft, int64_t old_size);

}  // namespace trueshape::converting

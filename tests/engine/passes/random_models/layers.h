// Keras's layers with random settings. Each adds one layer after `x`, and returns its result.
#pragma once

#include "engine/passes/random_models/draft.h"

namespace trueshape::random_models {

// Mostly small, and sometimes a little over one vector of the widest SIMD target.
int64_t random_width(Dice& dice);
// Mostly one that layers have an epilogue for.
std::string random_activation(Dice& dice);

// --- For any rank. ---

Flow dense(Draft& draft, const Flow& x, int64_t units, std::string_view activation);
Flow activation(Draft& draft, const Flow& x);
Flow batch_norm(Draft& draft, const Flow& x);
Flow other_norm(Draft& draft, const Flow& x);
Flow noise(Draft& draft, const Flow& x);
Flow rescaling(Draft& draft, const Flow& x);
Flow reshaping(Draft& draft, const Flow& x);

// --- For one to three spatial axes and the channels. ---

struct Convolution {
  // At random, of whatever suits `x`.
  static Convolution random(Draft& draft, const Flow& x);

  int64_t filters = 1;
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  bool is_grouped = false;  // as far as the channels and the filters allow
  std::string padding = "same";
  std::string activation = "linear";
};

Extents sides_of(const Draft& draft, const Flow& x);
int64_t channels_of(const Draft& draft, const Flow& x);
// As a layer's `axis` counts, with the batch.
int64_t channel_axis(const Draft& draft);

Flow convolution(Draft& draft, const Flow& x, const Convolution& settings);
Flow depthwise(Draft& draft, const Flow& x, const Convolution& settings, int64_t multiplier = 1);
Flow separable(Draft& draft, const Flow& x, const Convolution& settings);
Flow transposed(Draft& draft, const Flow& x, const Convolution& settings);
Flow pooling(Draft& draft, const Flow& x, const Convolution& settings, bool takes_maximum);
Flow global_pooling(Draft& draft, const Flow& x, bool keeps_axes);
Flow zero_padding(Draft& draft, const Flow& x);
Flow cropping(Draft& draft, const Flow& x);
Flow up_sampling(Draft& draft, const Flow& x);

// --- For sequences: steps and features. ---

Flow embedding(Draft& draft, const Flow& ids, int64_t rows);
Flow recurrent(Draft& draft, const Flow& x);
Flow attention(Draft& draft, const Flow& query, const Flow& value);
// For a sequence of sequences.
Flow convolutional_lstm(Draft& draft, const Flow& x);

}  // namespace trueshape::random_models

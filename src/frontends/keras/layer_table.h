// From a layer's class to its expansion.
#pragma once

#include <functional>

#include "frontends/keras/layer_call.h"

namespace trueshape::keras {

// Whether outputs that the expansion gave no mask get that of the first input.
enum class Mask : uint8_t { kDropped, kKept, kKeptIfScaling };

struct LayerRule {
  std::string class_name;
  std::function<Result(const LayerCall&)> expand;
  Mask mask = Mask::kDropped;
};

using LayerRules = std::vector<LayerRule>;

// Null for a layer that is custom or not supported.
const LayerRule* find_rule(const Layer& layer);

// Adds a rule for each of 1, 2 and 3 dimensions. `pattern` is such as "Conv{}DTranspose".
void add_for_each_rank(LayerRules& rules, fmt::format_string<int&> pattern,
                       Value (*expand)(const LayerCall& call, int rank),
                       Mask mask = Mask::kDropped);

// A node of keras.ops or a TFOpLambda; see functions/.
Result expand_function(const LayerCall& call);

// One for each file in layers/.
LayerRules activation_layers();
LayerRules attention_layers();
LayerRules augmentation_layers();
LayerRules category_layers();
LayerRules convolution_layers();
LayerRules core_layers();
LayerRules einsum_dense_layers();
LayerRules embedding_layers();
LayerRules image_layers();
LayerRules lookup_layers();
LayerRules merge_layers();
LayerRules noise_layers();
LayerRules normalization_layers();
LayerRules op_layers();
LayerRules pooling_layers();
LayerRules recurrent_layers();
LayerRules reshaping_layers();
LayerRules spectrogram_layers();
LayerRules time_distributed_layers();

}  // namespace trueshape::keras

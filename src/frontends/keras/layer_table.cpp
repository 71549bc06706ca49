#include "frontends/keras/layer_table.h"

#include <unordered_map>

namespace trueshape::keras {
namespace {

using Table = std::unordered_map<std::string, LayerRule>;

Table table_of(std::initializer_list<LayerRules (*)()> families) {
  Table table;
  for (const auto family : families) {
    for (const LayerRule& rule : family()) table.emplace(rule.class_name, rule);
  }
  return table;
}

const Table& layers() {
  static const Table table = table_of({
      activation_layers,       attention_layers,   augmentation_layers,
      category_layers,         convolution_layers, core_layers,
      einsum_dense_layers,     embedding_layers,   image_layers,
      lookup_layers,           merge_layers,       noise_layers,
      normalization_layers,    op_layers,          pooling_layers,
      recurrent_layers,        reshaping_layers,   spectrogram_layers,
      time_distributed_layers,
  });
  return table;
}

}  // namespace

const LayerRule* find_rule(const Layer& layer) {
  if (layer.kind == Layer::Kind::kCustom) return nullptr;
  static const LayerRule operation = {.expand = expand_function};
  if (layer.kind == Layer::Kind::kOperation) return &operation;
  const auto found = layers().find(layer.class_name);
  return found == layers().end() ? nullptr : &found->second;
}

void add_for_each_rank(LayerRules& rules, fmt::format_string<int&> pattern,
                       Value (*expand)(const LayerCall& call, int rank), Mask mask) {
  for (int rank = 1; rank <= 3; ++rank) {
    rules.push_back({fmt::format(pattern, rank),
                     [=](const LayerCall& call) { return expand(call, rank); }, mask});
  }
}

}  // namespace trueshape::keras

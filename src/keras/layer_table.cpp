#include "keras/layer_table.h"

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
      activation_layers,
      attention_layers,
      augmentation_layers,
      convolution_layers,
      core_layers,
      einsum_dense_layers,
      embedding_layers,
      image_layers,
      merge_layers,
      noise_layers,
      normalization_layers,
      pooling_layers,
      recurrent_layers,
      reshaping_layers,
      time_distributed_layers,
  });
  return table;
}

// The nodes of keras.ops.
const Table& operations() {
  static const Table table = table_of({});
  return table;
}

}  // namespace

const LayerRule* find_rule(const Layer& layer) {
  if (layer.kind == Layer::Kind::kCustom) return nullptr;
  const Table& table = layer.kind == Layer::Kind::kOperation ? operations() : layers();
  const auto found = table.find(layer.class_name);
  return found == table.end() ? nullptr : &found->second;
}

void add_for_each_rank(LayerRules& rules, fmt::format_string<int&> pattern,
                       Value (*expand)(const LayerCall& call, int rank), Mask mask) {
  for (int rank = 1; rank <= 3; ++rank) {
    rules.push_back({fmt::format(pattern, rank),
                     [=](const LayerCall& call) { return expand(call, rank); }, mask});
  }
}

}  // namespace trueshape::keras

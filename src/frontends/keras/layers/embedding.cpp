// Tables of vectors, looked up by id.
#include "frontends/keras/layers/common.h"

namespace trueshape::keras {
namespace {

Value table_of(const LayerCall& call) {
  return call.adapted_weight("embeddings",
                             {call.config.size("input_dim"), call.config.size("output_dim")});
}

MaskedValue embedding(const LayerCall& call) {
  const Value table = table_of(call);
  // The ids are not cast to the layer's dtype, which may be too narrow for them.
  const Value given = call.raw_input();
  require_number(given, "the ids");
  Value ids = given.dtype() == DType::kInt64 ? given : ops::cast(given, DType::kInt32);
  if (call.release().has(trait::kEmbeddingWrapsNegativeIds)) {
    const double rows = call.config.number("input_dim");
    const Value wraps = ops::logical_and(ops::less(ids, 0), ops::greater_equal(ids, -rows));
    ids = ops::select(wraps, ids + rows, ids);
  }
  return {ops::gather(table, ids),
          call.config.flag("mask_zero") ? ops::not_equal(given, 0) : Value()};
}

// With `reverse=True`, the layer scores vectors against every row of the table.
MaskedValue reversible_embedding(const LayerCall& call) {
  call.config.ignore({"tie_weights", "reverse_dtype", "logit_soft_cap", "mask_zero"});
  const Value table = table_of(call);
  const Value untied = call.optional_weight("reverse_embeddings", {table.dim(1), table.dim(0)});
  if (call.argument(1, "reverse").constant != Json(true)) return embedding(call);

  const std::optional<DType> dtype =
      parse_dtype(call.config.text("reverse_dtype", name_of(call.dtype())));
  if (!dtype) call.config.reject("reverse_dtype");
  const Value logits = ops::matmul(ops::cast(call.input(), *dtype),
                                   ops::cast(untied ? untied : table, *dtype), false, !untied);
  if (!call.config.has("logit_soft_cap")) return {logits};
  const double cap = call.config.number("logit_soft_cap");
  return {ops::tanh(logits / cap) * cap};
}

void embedding_weights(WeightSpecs& specs) {
  specs.learnt("embeddings").lora().learnt("reverse_embeddings", !specs.is_on("tie_weights", true));
}

}  // namespace

LayerDefinitions embedding_layers() {
  static constexpr LayerDefinition kLayers[] = {
      {.names = "Embedding",
       .expand = embedding,
       .weights = embedding_weights,
       .versions = {.needs_input_dim = true,
                    .lacked = {{Generation::kKeras3, "sparse", kAnyValue}}}},
      {.names = "ReversibleEmbedding",
       .expand = reversible_embedding,
       .weights = embedding_weights,
       .versions = {.only_in = Generation::kKeras3, .needs_input_dim = true}},
  };
  return kLayers;
}

}  // namespace trueshape::keras

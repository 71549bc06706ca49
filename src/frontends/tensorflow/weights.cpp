#include "frontends/tensorflow/weights.h"

#include "frontends/tensorflow/interface.h"
#include "frontends/tensorflow/partition.h"
#include "frontends/tensorflow/saved_state.h"

namespace trueshape::tensorflow {
namespace {

StoredTensor replacement(const std::string& key, const StoredTensor& old, const Tensor& value) {
  if (old.dtype() != value.dtype() || old.extents() != value.extents()) {
    fail_with_cause(key, Code::kWeightShape, "`{}` is {} {}, and cannot take {} {}", key,
                    old.dtype(), old.extents(), value.dtype(), value.extents());
  }
  return StoredTensor(value);
}

void replace_saved(Document& document, const std::string& key, const CheckpointLocation& place,
                   const Tensor& value) {
  if (!document.checkpoint || !document.checkpoint->tensors.contains(place.key)) {
    fail_with_cause(key, Code::kWeightMissing, "the model has no weight `{}`", key);
  }
  StoredTensor& saved = document.checkpoint->tensors[place.key];
  if (place.slice.empty()) {
    saved = replacement(key, saved, value);
  } else {
    const Tensor part = replacement(key, read_partition(saved, place.slice), value).read();
    saved = StoredTensor(write_partition(saved.read(), place.slice, part));
  }
}

}  // namespace

void replace_weights(Document& document, const std::map<std::string, Tensor>& values,
                     const std::vector<std::string>& tags) {
  const auto chosen = &select_meta_graph(document, tags) - document.meta_graphs.data();
  MetaGraphDef& meta_graph = document.meta_graphs[chosen];
  Library library(meta_graph.graph);
  SavedState state(document, meta_graph, library);
  const auto& positions = library.main().positions;
  for (const auto& [key, value] : values) {
    const auto position = positions.find(key);
    NodeDef* node =
        position == positions.end() ? nullptr : &meta_graph.graph.nodes[position->second];
    if (node && node->op == "Const") {
      Attribute& stored = node->attributes["value"];
      stored = replacement(key, stored.tensor(), value);
    } else if (const std::optional<CheckpointLocation> place = state.place_of(key)) {
      // Only variables in the checkpoint are replaced. Any other is initialised again on every
      // load.
      replace_saved(document, key, *place, value);
    }
  }
}

}  // namespace trueshape::tensorflow

#include "check/bound_model.h"
#include "convert/batch/batch_change.h"
#include "convert/convert.h"
#include "core/base/fail.h"
#include "core/base/suggest.h"
#include "fix/repairs.h"
#include "fix/scope.h"
#include "frontends/tensorflow/interface.h"

namespace trueshape::fixing {
namespace {

protobuf::DeclaredShape declared_shape(Value value) {
  if (value.is_opaque()) return std::nullopt;
  Extents extents;
  for (const Dim& size : value.shape()) extents.push_back(size.is_constant() ? size.value() : -1);
  return extents;
}

bool is_reshaped(const Input& input) { return declared_shape(input.value) != input.declared.shape; }

void set_placeholders(tensorflow::GraphDef& graph, const Program& program) {
  for (const Input& input : program.inputs()) {
    NodeDef* node = Scope{&graph.nodes}.find(input.aliases.front());
    if (!is_reshaped(input)) continue;
    if (!node || !node->op.starts_with("Placeholder")) {
      throw Error(
          {.code = Code::kUsage,
           .message = fmt::format("`{}` is not a placeholder", input.name),
           .cause = input.name,
           .suggestions = {suggest("{} can cut the graph there, given {}",
                                   action::Convert{Format::kFrozenGraph},
                                   action::GiveShape{input.name, reported(input.value.shape())})}});
    }
    node->attributes["shape"] = tensorflow::Attribute::of_shape(declared_shape(input.value));
  }
}

// Returns how many nodes had stored shapes.
int64_t drop_stored_shapes(tensorflow::GraphDef& graph) {
  int64_t count = 0;
  for_each_node(
      graph, [&](tensorflow::NodeDef& node) { count += node.attributes.erase("_output_shapes"); });
  return count;
}

void derive_signature_shapes(ModelFile& model, const Options& options) {
  tensorflow::MetaGraphDef& chosen = chosen_graph(model, options);
  for (const std::string& name : signature_names(chosen)) {
    const Program program = lower(model, {.signature = name, .tags = options.tags});
    tensorflow::SignatureDef& signature = chosen.signatures.at(name);
    const auto update = [](tensorflow::SignatureDef::Tensors& listed, const auto& ports) {
      const NameIndex names = NameIndex::of_ports(ports);
      for (auto& [key, info] : listed) {
        const std::optional<size_t> port = names.find(key);
        if (!port || ports[*port].value.is_opaque()) continue;
        info.clear("tensor_shape")
            .add("tensor_shape", protobuf::write_shape(declared_shape(ports[*port].value)));
      }
    };
    update(signature.inputs, program.inputs());
    update(signature.outputs, program.outputs());
  }
}

// Converts the model to rewrite constants that hard-code the batch size. Returns whether any did.
bool free_baked_batch(ModelFile& model, const Program& asked, Changes& changes) {
  const auto change = converting::find_batch_change(model, asked);
  if (!change) return false;
  const Converted converted = convert_model(
      model, {.format = model.format,
              .part = converting::options_with_batch(asked, change->axes, converting::kBatchSymbol),
              .includes_optimizer = true});
  if (!converted.is_rebatched) return false;
  model.document = converted.model.document;
  changes.push_back(
      {"the constants that held the old batch size now follow the input; only what the "
       "outputs need is kept"});
  return true;
}

}  // namespace

bool repair_shapes(ModelFile& model, const FixOptions& options, Changes& changes) {
  const Program before = lower(model, checking::BoundModel(model, options).declared().options());
  const bool has_new_shapes = std::ranges::any_of(before.inputs(), is_reshaped);
  for (const Input& input : before.inputs()) {
    if (is_reshaped(input))
      changes.push_back({fmt::format("`{}` now takes {}", input.name, input.value.shape())});
  }
  // Only TensorFlow's nodes are edited in place. Any other model is written anew.
  if (!model.as<tensorflow::Document>()) {
    if (has_new_shapes) model = round_trip(model.format, model, before.options());
    return false;
  }
  const auto is_stale = [](const Fault& fault) { return fault.finding.code == Code::kStaleShape; };
  const bool is_rebatched = free_baked_batch(model, before, changes);
  if (!has_new_shapes && std::ranges::none_of(before.graph().faults(), is_stale))
    return is_rebatched;

  tensorflow::GraphDef& graph = chosen_graph(model, options).graph;
  set_placeholders(graph, lower(model, before.options()));
  if (const int64_t count = drop_stored_shapes(graph); count > 0) {
    changes.push_back({fmt::format("removed the stored shapes of {}", count_of(count, "node"))});
  }
  derive_signature_shapes(model, options);
  return is_rebatched;
}

}  // namespace trueshape::fixing

#include "frontends/tensorflow/objects.h"

#include <algorithm>
#include <ranges>

namespace trueshape::tensorflow {
namespace {

using protobuf::Message;

std::vector<Message> checkpointed_objects(const Document& document) {
  if (!document.checkpoint) return {};
  const auto found = document.checkpoint->tensors.find("_CHECKPOINTABLE_OBJECT_GRAPH");
  if (found == document.checkpoint->tensors.end()) return {};
  const Tensor encoded = found->second.read();
  if (encoded.dtype() != DType::kString || encoded.size() != 1) return {};
  const Bytes bytes("the checkpoint's object graph", *encoded.data<std::string>());
  return Message(schema()["TrackableObjectGraph"], bytes).messages("nodes");
}

}  // namespace

std::vector<Message> saved_objects(const MetaGraphDef& meta_graph) {
  return meta_graph.rest.message("object_graph_def").messages("nodes");
}

// The model and the checkpoint each have an object graph. Their edges have the same names, so the
// two are walked in step.
std::vector<std::string> checkpoint_keys(const Document& document,
                                         const std::vector<Message>& objects) {
  const std::vector<Message> checkpointed = checkpointed_objects(document);
  std::vector<std::string> keys(objects.size());
  std::vector<bool> is_seen(objects.size());
  std::vector<std::pair<size_t, size_t>> pairs{{0, 0}};
  while (!pairs.empty()) {
    const auto [object, twin] = pairs.back();
    pairs.pop_back();
    if (object >= objects.size() || twin >= checkpointed.size() || is_seen[object]) continue;
    is_seen[object] = true;
    keys[object] = checkpointed[twin].message("attributes").text("checkpoint_key");
    std::map<std::string_view, size_t> twins;
    for (const Message& child : checkpointed[twin].messages("children")) {
      twins[child.text("local_name")] = child.integer("node_id");
    }
    for (const Message& child : objects[object].messages("children")) {
      const auto found = twins.find(child.text("local_name"));
      if (found != twins.end()) pairs.emplace_back(child.integer("node_id"), found->second);
    }
  }
  return keys;
}

std::map<std::string, std::string> captured_checkpoint_keys(const Document& document,
                                                            const MetaGraphDef& meta_graph) {
  const std::vector<std::string> keys = checkpoint_keys(document, saved_objects(meta_graph));
  std::map<std::string, std::vector<int64_t>, std::less<>> captures;
  for (const Message& entry :
       meta_graph.rest.message("object_graph_def").messages("concrete_functions"))
    captures.emplace(entry.text("key"), entry.message("value").integers("bound_inputs"));

  std::map<std::string, std::string> by_node;
  for (const NodeDef& call : meta_graph.graph.nodes) {
    if (!call.op.ends_with("PartitionedCall") || !call.find("f")) continue;
    const auto found = captures.find(call.find("f")->function());
    if (found == captures.end()) continue;
    // A function's captured values are its last arguments.
    auto input = std::ranges::find_if(
        call.inputs, [](const std::string& each) { return each.starts_with('^'); });
    for (const size_t id : found->second | std::views::reverse) {
      if (input == call.inputs.begin()) break;
      const std::string& tensor = *--input;
      if (id < keys.size() && !keys[id].empty())
        by_node[tensor.substr(0, tensor.find(':'))] = keys[id];
    }
  }
  return by_node;
}

std::set<std::string> trainable_names(const Document& document, const MetaGraphDef& meta_graph) {
  std::set<std::string> names;
  const Message collection = meta_graph.rest.lookup("collection_def", "trainable_variables");
  for (const Bytes& variable : collection.message("bytes_list").all_bytes("value")) {
    const std::string_view tensor =
        Message(schema()["VariableDef"], variable).text("variable_name");
    names.emplace(tensor.substr(0, tensor.find(':')));
  }
  const std::vector<Message> objects = saved_objects(meta_graph);
  const std::vector<std::string> keys = checkpoint_keys(document, objects);
  for (size_t id = 0; id < objects.size(); ++id) {
    if (objects[id].message("variable").integer("trainable") != 0) names.insert(keys[id]);
  }
  return names;
}

}  // namespace trueshape::tensorflow

#include "convert/graph/unfreeze.h"

#include "core/base/elements.h"

namespace trueshape::converting {
namespace {

using protobuf::Message;

constexpr int64_t kCheckpointVersion = 2;

struct UnfrozenVariable {
  std::string name;  // the name of its handle, and its key in the checkpoint
  StoredTensor value;
  bool trainable = false;
  std::string read;
};

std::string add_node(GraphDraft& draft, std::string_view name, std::string op,
                     std::vector<std::string> inputs, Attributes attributes = {}) {
  draft.nodes.push_back(
      {draft.claim(name), std::move(op), std::move(inputs), std::move(attributes)});
  return draft.nodes.back().name;
}

std::string add_constant(GraphDraft& draft, std::string_view name, Tensor value) {
  return draft.add_constant(draft.nodes, name, StoredTensor(std::move(value)));
}

// Takes the weights' constants out of the draft.
std::vector<UnfrozenVariable> take_weights(GraphDraft& draft, const Program& lowered) {
  std::map<std::string, bool> is_trainable;
  for (const Variable& variable : lowered.graph().variables()) {
    is_trainable[variable.key] = variable.trainable;
  }
  std::vector<UnfrozenVariable> weights;
  std::erase_if(draft.nodes, [&](const NodeDef& node) {
    // A constant with a control input is inside a branch or a loop, and has to stay there.
    if (node.op != "Const" || !node.inputs.empty() || !is_trainable.contains(node.name))
      return false;
    weights.push_back({node.name, node.find("value")->tensor(), is_trainable[node.name]});
    return true;
  });
  // A Saver refuses a graph without any variable.
  if (weights.empty()) {
    weights.push_back({draft.claim("global_step"), StoredTensor(Tensor(DType::kInt64, {}))});
  }
  return weights;
}

// Adds the variable's nodes and returns its VariableDef. The initial value is zeros, so that the
// graph itself holds no weights.
std::string declare_variable(GraphDraft& draft, const UnfrozenVariable& variable) {
  const std::string& name = variable.name;
  const DType dtype = variable.value.dtype();
  const Extents& extents = variable.value.extents();
  const Attributes type = {{"dtype", dtype}};
  draft.nodes.push_back(
      {name,
       "VarHandleOp",
       {},
       {{"dtype", dtype}, {"shape", Attribute::of_shape(extents)}, {"shared_name", name}}});
  draft.nodes.push_back({variable.read, "ReadVariableOp", {name}, type});

  const std::string stem = name + "/Initializer/zeros";
  const std::string shape = add_constant(
      draft, stem + "/shape", make_integers(DType::kInt32, {std::ssize(extents)}, extents));
  const std::string zero = add_constant(draft, stem + "/value", Tensor(dtype, {}));
  const std::string zeros = add_node(draft, stem, "Fill", {shape, zero}, {{"T", dtype}});
  const std::string assign =
      add_node(draft, name + "/Assign", "AssignVariableOp", {name, zeros}, type);

  Message declared(tensorflow::schema()["VariableDef"]);
  declared.add("variable_name", name + ":0").add("initializer_name", assign);
  declared.add("snapshot_name", variable.read + ":0").add("initial_value_name", zeros + ":0");
  return declared.add_integer("is_resource", 1)
      .add_integer("trainable", variable.trainable ? 1 : 0)
      .encode();
}

// Adds the nodes that save and restore the variables, and returns the SaverDef.
Message add_saver(GraphDraft& draft, const std::vector<UnfrozenVariable>& variables) {
  std::vector<std::string> keys;
  std::vector<DType> dtypes;
  for (const UnfrozenVariable& variable : variables) {
    keys.push_back(variable.name);
    dtypes.push_back(variable.value.dtype());
  }
  const int64_t count = std::ssize(keys);
  const std::string prefix =
      add_node(draft, "save/Const", "PlaceholderWithDefault",
               {add_constant(draft, "save/filename", make_strings({}, {"model"}))},
               {{"dtype", DType::kString}, {"shape", Attribute::of_shape(Extents())}});
  std::vector<std::string> operands = {
      prefix, add_constant(draft, "save/tensor_names", make_strings({count}, keys)),
      add_constant(draft, "save/shape_and_slices", Tensor(DType::kString, {count}))};

  const std::string restore =
      add_node(draft, "save/RestoreV2", "RestoreV2", operands, {{"dtypes", dtypes}});
  std::vector<std::string> assignments;
  for (int i = 0; i < count; ++i) {
    assignments.push_back('^' + add_node(draft, "save/AssignVariableOp", "AssignVariableOp",
                                         {keys[i], tensor_of(restore, i)}, {{"dtype", dtypes[i]}}));
    operands.push_back(variables[i].read);
  }
  const std::string save = add_node(draft, "save/SaveV2", "SaveV2", operands, {{"dtypes", dtypes}});
  const std::string saved = add_node(draft, "save/control_dependency", "Identity",
                                     {prefix, '^' + save}, {{"T", DType::kString}});

  Message saver(tensorflow::schema()["SaverDef"]);
  saver.add("filename_tensor_name", prefix + ":0").add("save_tensor_name", saved + ":0");
  saver.add("restore_op_name", add_node(draft, "save/restore_all", "NoOp", assignments));
  return saver.add_integer("version", kCheckpointVersion);
}

}  // namespace

checkpoint::Bundle unfreeze(GraphDraft& draft, const Program& lowered,
                            tensorflow::MetaGraphDef& meta_graph) {
  std::vector<UnfrozenVariable> variables = take_weights(draft, lowered);
  Redirections reads;
  for (UnfrozenVariable& variable : variables) {
    reads[variable.name] = variable.read = draft.claim(variable.name + "/Read/ReadVariableOp");
  }
  redirect(draft.nodes, reads);

  checkpoint::Bundle bundle;
  std::vector<std::string> all;
  std::vector<std::string> trainable;
  for (const UnfrozenVariable& variable : variables) {
    bundle.tensors.emplace(variable.name, variable.value);
    all.push_back(declare_variable(draft, variable));
    if (variable.trainable) trainable.push_back(all.back());
  }
  add_collection(meta_graph, "variables", "bytes_list", all);
  add_collection(meta_graph, "trainable_variables", "bytes_list", trainable);
  meta_graph.rest.add("saver_def", add_saver(draft, variables));
  return bundle;
}

void add_collection(tensorflow::MetaGraphDef& meta_graph, const std::string& key,
                    std::string_view kind, const std::vector<std::string>& values) {
  Message entry = meta_graph.rest.blank("collection_def");
  Message collection = entry.blank("value");
  Message list = collection.blank(kind);
  for (const std::string& value : values) list.add("value", value);
  meta_graph.rest.add("collection_def",
                      entry.add("key", key).add("value", collection.add(kind, list)));
}

}  // namespace trueshape::converting

#include "frontends/tensorflow/saved_state.h"

#include "core/base/elements.h"
#include "core/base/word_list.h"
#include "core/ops/array/source.h"
#include "frontends/tensorflow/assets.h"
#include "frontends/tensorflow/objects.h"
#include "frontends/tensorflow/partition.h"
#include "frontends/tensorflow/vertex_lowering.h"

namespace trueshape::tensorflow {
namespace {

std::string resource_key(const NodeDef& node) {
  constexpr std::string_view kAnonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  const Attribute* shared = node.find("shared_name");
  const std::string name = shared ? shared->text() : "";
  return name.empty() || name == kAnonymous ? node.name : name;
}

std::vector<std::string> table_initializers(const GraphDef& graph) {
  std::vector<std::string> names;
  for (const NodeDef& node : graph.nodes) {
    if (is_among(node.op, kTableInitializers) && !node.name.starts_with("save"))
      names.push_back(node.name);
  }
  return names;
}

// The ops that a loader runs after restoring. Table initialisers are included even if the file does
// not list them.
std::vector<std::string> initializers(const MetaGraphDef& meta_graph) {
  std::vector<std::string> names = table_initializers(meta_graph.graph);
  const auto collection = [&](std::string_view key) {
    return meta_graph.rest.lookup("collection_def", key);
  };
  for (const Bytes& local :
       collection("local_variables").message("bytes_list").all_bytes("value")) {
    names.emplace_back(protobuf::Message(schema()["VariableDef"], local).text("initializer_name"));
  }
  for (const char* key : {"legacy_init_op", "saved_model_main_op"}) {
    std::ranges::copy(collection(key).message("node_list").texts("value"),
                      std::back_inserter(names));
  }
  if (const auto init = meta_graph.signatures.find(kInitSignature);
      init != meta_graph.signatures.end()) {
    for (const auto& [key, info] : init->second.outputs) names.emplace_back(info.text("name"));
  }
  return names;
}

void require_declared_type(const NodeDef& node, const StoredTensor& value) {
  const Attribute* dtype = node.find("dtype");
  if (dtype && dtype->dtype() != value.dtype()) {
    fail(Code::kWeightShape, "it is declared as {}, but is stored as {}", dtype->dtype(),
         value.dtype());
  }
  const Attribute* shape = node.find("shape");
  const Extents declared = shape ? shape->shape().value_or(Extents()) : Extents();
  const auto fits = [](int64_t wanted, int64_t size) { return wanted < 0 || wanted == size; };
  if (!declared.empty() && !std::ranges::equal(declared, value.extents(), fits)) {
    fail(Code::kWeightShape, "its shape is {}, but the stored value's is {}", declared,
         value.extents());
  }
}

}  // namespace

// Some of the ops that run on loading, and a scratch graph in which to constant-fold their
// operands.
struct SavedState::Setup {
  Setup(Library& library, SavedState& state)
      : flat(library, library.main()), lowering(scratch, library, state) {}

  FlatGraph flat;
  std::map<int, std::string> assets;  // file names, by vertex
  std::map<Edge, Tensor> restored_names;
  Graph scratch;
  Lowering lowering;
  std::optional<V1ControlFlow> flow;

  StoredTensor evaluate(Edge edge) {
    const Lowering::Nesting nesting(lowering,
                                    false);  // an initial value may come from other variables
    if (!flow) flow.emplace(flat);
    VertexLowering walker(lowering, flat, *flow);
    for (const auto& [vertex, name] : assets)
      walker.bind(vertex, {ops::constant(scratch, make_strings({}, {name}))});
    const Value value = walker.tensor(edge);
    if (value.is_constant()) return StoredTensor(value.constant());
    if (value.is_opaque() && !scratch.faults().empty())
      throw Error(scratch.faults().back().finding);
    fail(Code::kWeightMissing, "no value is saved for it, and its initial value is not a constant");
  }
};

SavedState::SavedState(const Document& document, const MetaGraphDef& meta_graph, Library& library)
    : document_(document), meta_graph_(meta_graph), library_(library) {}

SavedState::~SavedState() = default;

void SavedState::follow_setup() {
  if (!setups_.empty()) return;
  add_setup(library_, {std::string(meta_graph_.rest.message("saver_def").text("restore_op_name"))});
  add_setup(library_, initializers(meta_graph_));
  if (!document_.initializer) return;
  add_setup(initializer_.emplace(*document_.initializer),
            table_initializers(*document_.initializer));
  for (const auto& [input, table] : initialized_inputs(document_)) {
    const auto place = setups_.back()->flat.find(table);
    const auto filler =
        place ? fillers_.find(resource_key(setups_.back()->flat.node_at(*place))) : fillers_.end();
    if (filler != fillers_.end()) fillers_[input] = filler->second;
  }
}

void SavedState::add_setup(Library& library, const std::vector<std::string>& roots) {
  Setup& setup = *setups_.emplace_back(std::make_unique<Setup>(library, *this));
  FlatGraph& flat = setup.flat;
  for (const Asset& asset : assets_of(meta_graph_)) {
    if (const auto place = flat.find(asset.tensor))
      setup.assets[flat.cut(*place)] = asset.file_name;
  }
  for (const std::string& root : roots) {
    if (const auto place = flat.find(root)) flat.need_run(*place);
  }
  for (int vertex = 0; vertex < flat.size(); ++vertex) {
    const Vertex& filler = flat[vertex];
    if (filler.inputs.size() < 2 ||
        !(filler.is("Assign AssignVariableOp") || filler.is(kTableInitializers)))
      continue;
    if (const NodeDef* resource = flat[flat.source_of(filler.inputs[0]).vertex].node) {
      fillers_[resource_key(*resource)] = {&setup, vertex};
    }
  }
}

std::optional<CheckpointLocation> SavedState::restored_from(Initializer filler, int input) {
  const FlatGraph& flat = filler.setup->flat;
  const Edge source = flat.source_of(flat[filler.vertex].inputs[input]);
  const Vertex& restore = flat[source.vertex];
  if (restore.is("Restore RestoreSlice")) {
    fail(Code::kUnsupportedOp, "checkpoints of TensorFlow's first format are not supported");
  }
  if (!restore.is("RestoreV2") || restore.inputs.size() != 3) return std::nullopt;
  const auto listed = [&](int which) {
    Tensor& list = filler.setup->restored_names[restore.inputs[which]];
    if (!list) list = filler.setup->evaluate(restore.inputs[which]).read();
    if (list.dtype() != DType::kString || source.port >= list.size()) {
      fail(Code::kBadFile, "`{}` does not name all that it restores", restore.node->name);
    }
    return list.data<std::string>()[source.port];
  };
  return CheckpointLocation{listed(1), listed(2)};
}

StoredTensor SavedState::read_checkpoint(const CheckpointLocation& place) const {
  if (!document_.checkpoint) {
    const std::filesystem::path& path = document_.path;
    const std::filesystem::path index =
        document_.packaging == Packaging::kSavedModel
            ? path.parent_path() / "variables" / "variables.index"
            : std::filesystem::path(path).replace_extension(".index");
    if (document_.packaging == Packaging::kFrozenGraph) {
      fail(Code::kWeightMissing,
           "the graph is not frozen: the file holds no value for this variable");
    }
    fail_with_cause(index.string(), Code::kWeightMissing,
                    "its value is in the checkpoint, but {} is missing", index.string());
  }
  const auto found = document_.checkpoint->tensors.find(place.key);
  if (found == document_.checkpoint->tensors.end())
    fail(Code::kWeightMissing, "the checkpoint has no `{}`", place.key);
  return place.slice.empty() ? found->second : read_partition(found->second, place.slice);
}

StoredTensor SavedState::operand_of(Initializer filler, int input) {
  const std::vector<Edge>& inputs = filler.setup->flat[filler.vertex].inputs;
  if (input >= std::ssize(inputs)) fail(Code::kInvalidOp, "its initialiser has too few inputs");
  if (const auto place = restored_from(filler, input)) return read_checkpoint(*place);
  return filler.setup->evaluate(inputs[input]);
}

bool SavedState::is_missed_by_saver(const std::string& variable_key) {
  follow_setup();
  if (fillers_.contains(variable_key)) return false;
  if (!captured_) {
    captured_.emplace();
    const auto& positions = library_.main().positions;
    for (const auto& [node, key] : captured_checkpoint_keys(document_, meta_graph_)) {
      if (const auto found = positions.find(node); found != positions.end())
        captured_->emplace(resource_key(meta_graph_.graph.nodes[found->second]), key);
    }
  }
  return captured_->contains(variable_key);
}

std::optional<CheckpointLocation> SavedState::place_of(const std::string& variable_key) {
  if (is_missed_by_saver(variable_key)) return CheckpointLocation{captured_->at(variable_key)};
  const auto filler = fillers_.find(variable_key);
  // Without a saver, the key is the variable's name, as in TensorFlow's default saver.
  return filler == fillers_.end() ? CheckpointLocation{variable_key}
                                  : restored_from(filler->second, 1);
}

Variable SavedState::variable(const NodeDef& node) {
  const std::string key = resource_key(node);
  const std::optional<CheckpointLocation> place = place_of(key);
  const StoredTensor value = place ? read_checkpoint(*place) : operand_of(fillers_.at(key), 1);
  require_declared_type(node, value);
  if (!trainable_) trainable_ = trainable_names(document_, meta_graph_);
  const bool is_trainable =
      place && (trainable_->contains(node.name) || trainable_->contains(place->key));
  return {key, value, is_trainable && is_float(value.dtype())};
}

std::shared_ptr<const ops::LookupTable> SavedState::table(const NodeDef& node) {
  follow_setup();
  const std::string key = resource_key(node);
  if (const auto found = tables_.find(key); found != tables_.end()) return found->second;
  const auto [keys, values] = table_contents(node);
  return tables_[key] = std::make_shared<const ops::LookupTable>(keys, values);
}

std::pair<Tensor, Tensor> SavedState::table_contents(const NodeDef& node) {
  const Attribute* key_dtype = node.find("key_dtype");
  const Attribute* value_dtype = node.find("value_dtype");
  const auto found = fillers_.find(resource_key(node));
  if (found != fillers_.end()) {
    const Initializer filler = found->second;
    const NodeDef& initializer = *filler.setup->flat[filler.vertex].node;
    const Tensor first = operand_of(filler, 1).read();
    if (!initializer.op.starts_with("InitializeTableFromTextFile"))
      return {first, operand_of(filler, 2).read()};
    if (key_dtype && value_dtype && first.dtype() == DType::kString && first.size() == 1) {
      const OpCall settings(filler.setup->scratch, initializer.op, {}, initializer.attributes);
      return read_vocabulary(open_asset(document_, *first.data<std::string>()), settings,
                             key_dtype->dtype(), value_dtype->dtype());
    }
  } else if (node.op.starts_with("Mutable") && key_dtype && value_dtype &&
             key_dtype->dtype() != DType::kUnknown && value_dtype->dtype() != DType::kUnknown) {
    return {Tensor(key_dtype->dtype(), {0}), Tensor(value_dtype->dtype(), {0})};
  }
  fail(Code::kWeightMissing, "nothing in the model fills this table");
}

}  // namespace trueshape::tensorflow

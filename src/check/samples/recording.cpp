#include "check/samples/recording.h"

#include "core/base/elements.h"
#include "core/base/os.h"
#include "core/ops/math/unary.h"
#include "engine/passes/compile.h"
#include "engine/passes/matching.h"
#include "engine/runtime/frame.h"
#include "io/containers/zip.h"

namespace trueshape::checking {
namespace {

// Whether `value` is a fused node's result before its activation. It is recorded because an unfused
// model has the same tensor.
bool is_before_fused_activation(Value value, const Origin& origin) {
  if (!is_fused_op(origin.op) || origin.outputs.size() != 1) return false;
  const Node& last = origin.outputs[0].node();
  const bool activates =
      last.as<ops::Unary>() != nullptr || passes::is_binary(last, ops::Binary::Function::kPrelu);
  return activates && last.inputs[0] == value;
}

// Adds the output of every layer or node to the graph's results, and lists a description of each.
class RecordedTensorList {
 public:
  explicit RecordedTensorList(Graph& graph) : graph_(graph) {
    for (const Variable& variable : graph.variables()) {
      weights_[variable.origin].push_back({variable.key, variable.initial});
    }
    // Only the main block is recorded, since a tensor in a branch or a loop has no single value.
    for (Node* node : graph.main().nodes) {
      for (const Value value : node->outputs()) add(value);
    }
  }

  std::vector<size_t> nearest_to(Value value) { return upstream_[value.id()]; }

  std::vector<RecordedTensor> tensors;

 private:
  void add(Value value) {
    if (value.is_opaque() || value.dtype() == DType::kList || value.is_constant()) return;
    std::vector<size_t> sources;
    for (const Value operand : value.node().inputs) {
      for (const size_t source : upstream_[operand.id()]) {
        if (std::ranges::count(sources, source) == 0) sources.push_back(source);
      }
    }
    const Origin& origin = graph_.origins()[value.node().origin];
    const auto index = std::ranges::find(origin.outputs, value) - origin.outputs.begin();
    const bool is_inner = index == std::ssize(origin.outputs);
    if (is_inner && !is_before_fused_activation(value, origin)) {
      upstream_[value.id()] = std::move(sources);
      return;
    }
    upstream_[value.id()] = {tensors.size()};
    tensors.push_back(
        {.name = index == 0 || is_inner ? origin.name : origin.name + ':' + std::to_string(index),
         .op = origin.op,
         .sources = std::move(sources),
         .weights = weights_of(value.node().origin)});
    graph_.main().results.push_back(value);
  }

  // A layer owns its weights, and a node of a graph reads them as operands.
  std::vector<NamedWeight> weights_of(OriginId id) {
    std::vector<NamedWeight> weights = weights_[id];
    for (const Value operand : graph_.origins()[id].inputs) {
      if (!operand || !operand.is_constant()) continue;
      const std::string& name = graph_.origins()[operand.node().origin].name;
      weights.push_back({name, StoredTensor(operand.constant())});
    }
    return weights;
  }

  Graph& graph_;
  std::map<OriginId, std::vector<NamedWeight>> weights_;
  // The nearest recorded tensors that each value comes from, by its id.
  std::map<int, std::vector<size_t>> upstream_;
};

// Integers are rounded too, since WebGL stores them in the same textures as floats.
void round_to_half(const Step& step, const Evaluation& call) {
  if (step.op->storage() != Op::Storage::kAllocated) return;
  for (int i = 0; i < call.output_count(); ++i) {
    Tensor& output = call.output(i);
    if (output.dtype() != DType::kFloat32 && output.dtype() != DType::kInt32) continue;
    convert_elements(output.cast(DType::kFloat16), output);
  }
}

bool holds_named_arrays(const Bytes& file) {
  const auto is_array = [](const ZipArchive::Entry& entry) { return entry.name.ends_with(".npy"); };
  if (ZipArchive::has_signature(file))
    return std::ranges::all_of(ZipArchive(file).entries(), is_array);
  const auto mentions = [&](std::string_view text) { return file.view().find(text) < file.size(); };
  return file.view().starts_with('{') && !mentions("\"modelTopology\"") &&
         !mentions("\"class_name\"");
}

}  // namespace

bool is_fused_op(std::string_view op) {
  return op.starts_with("_Fused") || op.starts_with("FusedDepthwise");
}

Recording record(const ModelFile& model, Program program, std::span<const Tensor> inputs,
                 ThreadPool& threads, Precision precision) {
  Recording recording{.file = model.path.string(), .model = &model};
  RecordedTensorList list(program.graph());
  for (const Port& output : program.outputs()) {
    recording.outputs.push_back({.name = output.name, .sources = list.nearest_to(output.value)});
  }
  recording.tensors = std::move(list.tensors);

  const Plan plan = compile(std::move(program), threads);
  State state;
  const auto rounding = [](const Step& step, const Evaluation& call) { round_to_half(step, call); };
  const StepObserver observer(rounding);
  const std::vector<Tensor> results =
      Frame(plan, state, threads).run(inputs, precision == Precision::kHalf ? &observer : nullptr);
  auto next = results.begin();
  for (RecordedTensor& output : recording.outputs) output.tensor = *next++;
  for (RecordedTensor& recorded : recording.tensors) recorded.tensor = *next++;
  return recording;
}

std::optional<Recording> read_recording(const std::filesystem::path& path) {
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(path, unreadable)) return std::nullopt;
  const Bytes file = os::map_file(path);
  if (!holds_named_arrays(file)) return std::nullopt;
  Recording recording{.file = path.string()};
  for (const data::Item& item : data::read_file(file)) {
    recording.tensors.push_back({.name = item.name, .op = "recorded", .tensor = item.tensor});
  }
  return recording;
}

}  // namespace trueshape::checking

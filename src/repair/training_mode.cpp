#include "base/fail.h"
#include "base/os.h"
#include "compile/compile.h"
#include "diagnose/analysis.h"
#include "repair/repairs.h"
#include "rewrite/graph/draft.h"
#include "runtime/executable.h"

namespace trueshape::repair {
namespace {

using tensorflow::GraphDef;
using tensorflow::is_among;
using tensorflow::NodeDef;

// The inputs of FusedBatchNorm that hold statistics; its outputs 1 and 2 are the batch's.
constexpr size_t kMeanInput = 3;
// From a batch's statistic to the update of its average: a branch, a difference and a product.
constexpr int kLongestWayToAverage = 6;

bool is_training_norm(const NodeDef& node) {
  const tensorflow::Attribute* training = node.find("is_training");
  return node.op.starts_with("FusedBatchNorm") && node.op.find("Grad") == std::string::npos &&
         (!training || training->flag());
}

// The variable that `tensor` is averaged into.
const NodeDef* find_average(GraphDef& graph, const std::string& tensor, int steps = 0) {
  for (const NodeDef& reader : graph.nodes) {
    if (steps == kLongestWayToAverage || std::ranges::count(reader.inputs, tensor) == 0) continue;
    if (reader.op.starts_with("Assign")) return find_node(graph, reader.inputs.front());
    if (!is_among(reader.op, "Identity Merge Cast Sub Mul Add AddV2")) continue;
    if (const NodeDef* variable = find_average(graph, reader.name, steps + 1)) return variable;
  }
  return nullptr;
}

// Points a batch norm at the moving averages that training kept, if the graph still has both.
bool restore_averages(GraphDef& graph, const std::string& name) {
  std::vector<NodeDef> reads;
  for (const int port : {1, 2}) {
    const NodeDef* variable = find_average(graph, rewriting::tensor_of(name, port));
    if (!variable || !variable->find("dtype")) return false;
    const bool is_resource = variable->op == "VarHandleOp";
    reads.push_back({.name = fmt::format("{}/stored_{}", name, port == 1 ? "mean" : "variance"),
                     .op = is_resource ? "ReadVariableOp" : "Identity",
                     .inputs = {variable->name},
                     .attributes = {{is_resource ? "dtype" : "T", *variable->find("dtype")}}});
  }
  for (size_t i = 0; i < reads.size(); ++i)
    find_node(graph, name)->inputs[kMeanInput + i] = reads[i].name;
  std::ranges::move(reads, std::back_inserter(graph.nodes));
  return true;
}

// Gives each batch norm the statistics that it finds in the calibration data, taken as one batch.
void calibrate(ModelFile& model, const FixOptions& options, const std::vector<std::string>& norms) {
  Options statistics{.signature = options.signature, .tags = options.tags, .scale = options.scale};
  for (const std::string& name : norms) {
    for (const int port : {1, 2}) statistics.outputs.push_back(rewriting::tensor_of(name, port));
  }
  const std::vector<diagnose::Given> given = diagnose::read_data(options.calibration);
  const diagnose::Question question(model, statistics, given);
  const std::vector<diagnose::Fed> data = question.feed(given);
  auto [report, program] = analyse(question, data);
  if (report.verdict() != Verdict::kOk) throw Error(report.findings);
  ThreadPool threads(options.threads.value_or(os::usable_cores()));
  State state;
  const std::vector<Tensor> values =
      Executable(compile(std::move(*program), threads), state, threads).run(tensors_of(data));

  GraphDef& graph = chosen_graph(model, options).graph;
  for (size_t i = 0; i < values.size(); ++i) {
    const std::string name =
        fmt::format("{}/calibrated_{}", norms[i / 2], i % 2 == 0 ? "mean" : "variance");
    find_node(graph, norms[i / 2])->inputs[kMeanInput + (i % 2)] = name;
    graph.nodes.push_back(rewriting::constant_node(name, StoredTensor(values[i].clone())));
  }
}

// Makes the last node of the dropout in `scope` pass on what the dropout was given.
bool bypass_dropout(GraphDef& graph, const std::string& scope) {
  std::string given;
  NodeDef* last = nullptr;
  for (NodeDef& node : graph.nodes) {
    for (const std::string& input : rewriting::data_inputs(node)) {
      const bool is_inside = node.name.starts_with(scope);
      if (!is_inside && input.starts_with(scope)) last = find_node(graph, input);
      const bool scales =
          is_inside && is_among(node.op, "Mul RealDiv") && input == node.inputs.front();
      if (scales && !input.starts_with(scope)) given = input;
    }
  }
  if (!last || given.empty() || !last->find("T")) return false;
  last->op = "Identity";
  last->inputs = {given};
  last->attributes = {{"T", *last->find("T")}};
  return true;
}

void repair_dropouts(GraphDef& graph, const Program& program, Changes& changes) {
  int64_t count = 0;
  for (const Origin& origin : program.graph().origins()) {
    const size_t at = origin.name.rfind("/random_uniform");
    if (origin.op != "RandomUniform" || origin.name.rfind("dropout", at) == std::string::npos)
      continue;
    if (origin.parent == 0 && bypass_dropout(graph, origin.name.substr(0, at + 1))) ++count;
  }
  if (count > 0) changes.push_back({fmt::format("removed {}", count_of(count, "dropout")), true});
}

void to_inference_mode(GraphDef& graph, const std::vector<std::string>& norms, std::string_view how,
                       Changes& changes) {
  for (const std::string& name : norms) {
    NodeDef& node = *find_node(graph, name);
    node.attributes["is_training"] = false;
    node.attributes.erase("_output_shapes");
  }
  if (norms.empty()) return;
  changes.push_back({fmt::format("put {} in inference mode, with {}",
                                 count_of(std::ssize(norms), "batch normalisation"), how),
                     true});
}

}  // namespace

void repair_training_mode(ModelFile& model, const FixOptions& options, Changes& changes) {
  const auto has_fault = [](const Program& program) {
    return std::ranges::any_of(program.graph().faults(), [](const Fault& fault) {
      return fault.finding.code == Code::kTrainingMode;
    });
  };
  const LowerOptions part{
      .outputs = options.outputs, .signature = options.signature, .tags = options.tags};
  if (!model.graph() || !has_fault(lower(model, part))) return;
  const Program program = lower(model, part);
  GraphDef& graph = chosen_graph(model, options).graph;
  std::vector<std::string> restored;
  std::vector<std::string> lost;
  for (const Origin& origin : program.graph().origins()) {
    const NodeDef* node =
        origin.op.starts_with("FusedBatchNorm") ? find_node(graph, origin.name) : nullptr;
    if (!node || !is_training_norm(*node) || origin.outputs.empty()) continue;
    const NodeDef* mean = find_node(graph, node->inputs[kMeanInput]);
    const bool is_given =
        mean != nullptr && (mean->op != "Const" || mean->find("value")->tensor().size() > 0);
    (is_given || restore_averages(graph, origin.name) ? restored : lost).push_back(origin.name);
  }
  to_inference_mode(graph, restored, "the moving averages that the file holds", changes);
  repair_dropouts(graph, program, changes);
  if (!lost.empty() && !options.calibration.empty()) {
    calibrate(model, options, lost);
    to_inference_mode(graph, lost, "statistics from the calibration data", changes);
  }
}

}  // namespace trueshape::repair

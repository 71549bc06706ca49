#include "check/targets/checks.h"
#include "convert/convert.h"
#include "convert/graph/freeze.h"
#include "convert/graph/passes.h"
#include "convert/graph/tfjs_branches.h"
#include "convert/tfjs_support.h"
#include "core/base/fail.h"
#include "core/base/suggest.h"
#include "core/base/word_list.h"
#include "frontends/tensorflow/warnings.h"

namespace trueshape::targets {
namespace {

using tensorflow::NodeDef;

// With any of these, `predict` and `execute` throw.
constexpr std::string_view kAsynchronousOps =
    "Switch Merge Enter Exit NextIteration If StatelessIf While StatelessWhile Where ListDiff "
    "NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 NonMaxSuppressionV5 HashTable "
    "HashTableV2";

// The name of the TensorFlow.js kernel that runs `op`. A few differ from the op's name.
std::string_view kernel_of(std::string_view op) {
  if (op == "RFFT") return "FFT";
  if (op == "IRFFT") return "IFFT";
  return op == "UniqueV2" ? "Unique" : op;
}

std::optional<Finding> check_node(const NodeDef& node, Target target) {
  const auto try_fix = [&] {
    return suggest("{} rewrites it if there is an equal form", action::RunFix{target});
  };
  if (!tfjs::has_op(node.op)) {
    return fault_at(Code::kTargetOp, node.name, node.op, "TensorFlow.js lacks this op", try_fix());
  }
  if (lacks_kernel(target, kernel_of(node.op))) {
    return fault_at(Code::kTargetOp, node.name, node.op,
                    fmt::format("{} has no kernel for it", name_of(target)),
                    "use another back end");
  }
  // WebGPU's default limits give a shader eight buffers, and one of them takes the result.
  constexpr size_t kMostBuffersRead = 7;
  if (target == Target::kTfjsWebgpu && node.op == "AddN" &&
      converting::data_inputs(node).size() > kMostBuffersRead) {
    return fault_at(Code::kTargetOp, node.name, node.op,
                    fmt::format("WebGPU adds up at most {} tensors at once", kMostBuffersRead),
                    "use another back end");
  }
  if (!node.op.starts_with("FusedBatchNorm")) return std::nullopt;
  if (tensorflow::is_fused_training_norm(node)) {
    return fault_at(
        Code::kTrainingMode, node.name, node.op,
        "it was exported with is_training=true, which TensorFlow.js ignores: it reads stored "
        "statistics, even empty ones, where TensorFlow takes the batch's",
        suggest("{} repairs it", action::RunFix{target}));
  }
  if (converting::text_of(node, "data_format", "NHWC") == "NHWC") return std::nullopt;
  return fault_at(Code::kTargetConfig, node.name, node.op,
                  "with channels first, TensorFlow.js applies its statistics along the wrong axis",
                  try_fix());
}

// Freezing gives an output's name to a node of its own, and renames the node that had it.
void restore_output_names(converting::GraphDraft& draft, const Program& program) {
  const converting::Positions positions = converting::positions_of(draft.nodes);
  const NameIndex origins(program.graph().origins(), &Origin::name);
  for (const converting::Endpoint& output : draft.outputs) {
    const std::string source(
        converting::node_of(draft.nodes[positions.at(output.node)].inputs.front()));
    if (!origins.find(source)) {
      draft.nodes[positions.at(source)].name = output.node;
    }
  }
}

}  // namespace

Findings check_ops(const ModelFile& model, const Program& program, Target target) {
  const auto* graph = model.as<tensorflow::Document>();
  if (!graph) {
    // Another framework's ops reach TensorFlow.js only as conversion writes them.
    const Converted converted = convert_model(
        model,
        {.format = Format::kTfjsGraphModel, .part = program.options(), .skips_op_check = true});
    return check_ops(converted.model, lower(converted.model, converted.part), target);
  }
  converting::GraphDraft draft =
      converting::freeze(*graph, program, converting::Consumer::kTfjs, false);
  if (model.format != Format::kTfjsGraphModel) fold_constants(draft);
  restore_output_names(draft, program);
  Findings findings = converting::find_misread_branches(*graph, program);
  std::optional<Finding> asynchronous;
  draft.for_each_body([&](const converting::Nodes& body, const std::set<std::string>&) {
    for (const NodeDef& node : body) {
      if (const std::optional<Finding> finding = check_node(node, target))
        findings.push_back(*finding);
      if (asynchronous || !is_among(node.op, kAsynchronousOps)) continue;
      asynchronous = fault_at(
          Code::kTargetAsync, node.name, node.op, "TensorFlow.js cannot run this op synchronously",
          "call `await model.executeAsync(...)` rather than `predict` or `execute`");
      asynchronous->severity = Severity::kNote;
    }
  });
  if (asynchronous) findings.push_back(*asynchronous);
  if (target != Target::kTfjsWebglF16) return findings;
  // Fuse as conversion does, since folding a batch norm can remove an overflow or cause one.
  if (model.format != Format::kTfjsGraphModel) {
    drop_identities(draft);
    fuse_layers(draft);
  }
  std::ranges::move(check_half_weights(draft), std::back_inserter(findings));
  return findings;
}

}  // namespace trueshape::targets

#include "frontends/tensorflow/warnings.h"

#include <algorithm>

#include "core/base/elements.h"
#include "core/base/places.h"
#include "core/base/suggest.h"
#include "core/base/word_list.h"

namespace trueshape::tensorflow {
namespace {

// A stored size may be more specific than the inferred one, but must not fix a size that an input
// leaves free.
bool contradicts(int64_t stored, const Dim& derived) {
  if (stored < 0) return false;
  return derived.is_constant() ? derived.value() != stored
                               : derived.as_symbol() && derived.lineage.input_axes != 0;
}

bool contradicts(const Extents& stored, const Shape& derived) {
  return !std::ranges::equal(stored, derived,
                             [](int64_t a, const Dim& b) { return !contradicts(a, b); });
}

void compare_stored_shapes(const NodeCall& call, const Operands& outputs) {
  const std::vector<DeclaredShape> stored = call.attributes.shapes("_output_shapes");
  for (size_t i = 0; i < std::min(stored.size(), outputs.size()); ++i) {
    const auto* output = std::get_if<Value>(&outputs[i]);
    if (!output || !*output || output->is_opaque() || !stored[i]) continue;
    if (!contradicts(*stored[i], output->shape())) continue;
    call.graph().note({
        .code = Code::kStaleShape,
        .severity = Severity::kWarning,
        .message = fmt::format("the file stores the shape {} for it, but its shape is {}",
                               *stored[i], output->shape()),
        .arguments = {{"expected", reported(output->shape())}},
        .suggestions = {certain(
            suggest("TensorFlow believes stored shapes; {} removes them", action::RunFix{}))},
    });
    return;
  }
}

std::optional<double> constant_scalar(const Operand& operand) {
  const auto* value = std::get_if<Value>(&operand);
  if (!value || !value->is_constant() || value->rank() != 0 || !is_float(value->dtype()))
    return std::nullopt;
  return load<double>(value->constant());
}

bool is_made_by(const Operand& operand, const Graph& graph, std::string_view part) {
  const auto* value = std::get_if<Value>(&operand);
  return value != nullptr &&
         graph.origins()[value->node().origin].name.find(part) != std::string::npos;
}

// Dropout is `random >= rate`, or `floor(keep + random)` in older graphs. Only a constant rate
// counts, since a fed rate may be zero.
bool drops_out(const NodeCall& call) {
  if (call.operands.size() != 2 || call.node.name.find("dropout") == std::string::npos)
    return false;
  const bool compares = call.node.op == "GreaterEqual";
  if (!compares && call.node.op != "Add" && call.node.op != "AddV2") return false;
  const std::optional<double> rate = constant_scalar(call.operands[compares ? 1 : 0]);
  return rate && *rate > 0 && *rate < 1 &&
         is_made_by(call.operands[compares ? 0 : 1], call.graph(), "random_uniform");
}

void notice_training_mode(const NodeCall& call) {
  const bool is_batch_norm = is_fused_training_norm(call.node) || is_batch_mean(call.node);
  if (!is_batch_norm && !drops_out(call)) return;
  call.graph().note({
      .code = Code::kTrainingMode,
      .severity = Severity::kWarning,
      .message = is_batch_norm ? "batch normalisation was exported in training mode, so it uses "
                                 "each batch's own statistics and not the learnt averages"
                               : "dropout was exported in training mode, so results are random",
      .suggestions = {suggest("export it anew"),
                      is_batch_norm
                          ? suggest("let {} repair it, with {} if the file has no averages",
                                    action::RunFix{}, action::SetOption{OptionId::kCalibration})
                          : suggest("let {} remove it", action::RunFix{})},
  });
}

}  // namespace

bool is_fused_training_norm(const NodeDef& node) {
  if (!is_among(node.op, "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")) return false;
  const Attribute* training = node.find("is_training");
  return training == nullptr || training->flag();
}

bool is_batch_mean(const NodeDef& node) {
  const Attribute* axes = node.op == "Squeeze" ? node.find("squeeze_dims") : nullptr;
  return axes != nullptr && node.name.ends_with("/moments/Squeeze") &&
         std::ranges::count(axes->integers(), 0) > 0;
}

void warn_about(const NodeCall& call, const Operands& outputs) {
  // Shapes are not compared in blocks, because the first pass over a loop has narrower shapes.
  // Training mode is not reported in branches, because a branch may be meant for training.
  if (!call.lowering.is_in_block()) compare_stored_shapes(call, outputs);
  if (!call.lowering.is_in_branch()) notice_training_mode(call);
}

void merge_repeated_faults(Graph& graph) {
  std::vector<Fault> merged;
  std::map<std::pair<Code, std::string>, std::pair<size_t, int>>
      kinds;  // where each is, and its repeats
  for (Fault& fault : graph.faults()) {
    const Finding& finding = fault.finding;
    const bool is_by_op = finding.code == Code::kTrainingMode ||
                          (finding.code == Code::kUnsupportedOp && finding.suggestions.empty());
    if (is_by_op || finding.code == Code::kStaleShape || finding.code == Code::kWeightMissing) {
      const std::string detail(is_by_op ? problem_of(finding) : "");
      const auto [kind, is_new] = kinds.try_emplace({finding.code, detail}, merged.size(), 0);
      if (!is_new) {
        ++kind->second.second;
        continue;
      }
    }
    merged.push_back(std::move(fault));
  }
  for (const auto& [key, kind] : kinds) {
    if (kind.second == 0) continue;
    merged[kind.first].finding.message +=
        fmt::format(" (likewise {})", count_of(kind.second, "other node"));
  }
  graph.faults() = std::move(merged);
}

}  // namespace trueshape::tensorflow

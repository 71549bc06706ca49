#include "convert/emit/emitter.h"
#include "convert/graph/package.h"
#include "convert/graph/passes.h"
#include "convert/graph/run_conditions.h"
#include "convert/tfjs_support.h"
#include "core/base/word_list.h"
#include "core/ir/rewrite.h"
#include "core/ops/array/source.h"
#include "frontends/tensorflow/op_table.h"

namespace trueshape::converting {
namespace {

// Ops that converters write for TensorFlow.js. TensorFlow runs them on some CPUs at most.
constexpr std::string_view kForeignOps =
    "Prelu _FusedConv2D _FusedMatMul FusedDepthwiseConv2dNative _FusedDepthwiseConv2dNative";

// TensorFlow.js ignores FakeQuantWithMinMaxVars, runs Select as SelectV2, knows only some Einsum
// equations, and looks for EnsureShape's shape among its inputs. Batch normalisation is decomposed
// so that it can be folded, and so that training mode is respected.
constexpr std::string_view kMisreadOps =
    "FakeQuantWithMinMaxVars Select Einsum EnsureShape FusedBatchNorm FusedBatchNormV2 "
    "FusedBatchNormV3";

// Default attributes that files may omit, and that TensorFlow.js does not supply.
const std::vector<std::pair<std::string_view, Attributes>>& missing_defaults() {
  static const std::vector<std::pair<std::string_view, Attributes>> defaults = {
      {"Conv2D DepthwiseConv2dNative",
       {{"dilations", std::vector<int64_t>(4, 1)}, {"data_format", "NHWC"}}},
      {"Conv3D", {{"dilations", std::vector<int64_t>(5, 1)}, {"data_format", "NDHWC"}}},
      {"CropAndResize", {{"method", "bilinear"}, {"extrapolation_value", 0.0}}},
      {"DepthToSpace", {{"data_format", "NHWC"}}},
      {"Range", {{"Tidx", DType::kInt32}}},
      {"StringSplit", {{"skip_empty", true}}},
      {"TensorListStack", {{"num_elements", -1}}},
      {"TopKV2", {{"sorted", true}}},
  };
  return defaults;
}

bool is_dilated(const NodeDef& node) {
  const Attribute* dilations = node.find("dilations");
  return dilations != nullptr &&
         std::ranges::any_of(dilations->integers(), [](int64_t d) { return d != 1; });
}

bool is_unsupported(const NodeDef& node, const Values& in, Consumer consumer) {
  if (consumer == Consumer::kTensorFlow) return is_among(node.op, kForeignOps);
  if (!tfjs::has_op(node.op) || is_among(node.op, kMisreadOps)) return true;
  if (text_of(node, "data_format", "").starts_with("NC")) return true;
  if (is_among(node.op, "Conv2D Conv3D")) return in[0].dim(-1) != in[1].dim(-2);  // grouped
  if (node.op == "Conv2DBackpropInput") return is_dilated(node);
  if (node.op == "MaxPool") return text_of(node, "padding", "") == "EXPLICIT";
  if (node.op == "OneHot")
    return node.find("axis") != nullptr && node.find("axis")->integer() != -1;
  if (node.op == "BatchMatMulV2") return !tfjs_can_multiply(in[0].shape(), in[1].shape());
  return false;
}

// A stand-in for `value` in `graph`. Free sizes that were equal get the same new symbol.
Value stand_in(Graph& graph, Value value, std::map<const Expression*, Dim>& sizes) {
  if (value.is_constant()) return ops::constant(graph, value.constant());
  Shape shape = value.shape();
  for (Dim& size : shape) {
    if (size.is_constant()) continue;
    const auto [known, is_new] = sizes.try_emplace(&size.expression());
    if (is_new) known->second = graph.symbols().create("size", size.bounds());
    size = known->second;
  }
  return graph.parameter({value.dtype(), shape});
}

class Replacer {
 public:
  explicit Replacer(GraphDraft& draft) : draft_(draft), lowered_(lower_draft(draft)) {
    for (const Origin& origin : lowered_.graph().origins()) origins_[origin.name] = &origin;
  }

  void replace_in(Nodes& body) {
    Nodes added;
    Redirections replaced;
    const RunConditions run_conditions(body);
    for (const NodeDef& node : body) {
      const auto origin = origins_.find(node.name);
      if (origin == origins_.end() || tensorflow::op_table().find(node.op) == nullptr) continue;
      const Values& inputs = origin->second->inputs;
      if (inputs.size() != data_inputs(node).size() || origin->second->outputs.empty() ||
          std::ranges::any_of(inputs, &Value::is_opaque) ||
          !is_unsupported(node, inputs, draft_.consumer)) {
        continue;
      }
      try {
        spell_out(node, inputs, run_conditions, added, replaced);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the op stays, and is reported
      }
    }
    std::ranges::move(added, std::back_inserter(body));
    redirect(body, replaced);
  }

 private:
  void spell_out(const NodeDef& node, const Values& inputs, const RunConditions& run_conditions,
                 Nodes& added, Redirections& replaced) {
    Graph graph;
    std::map<const Expression*, Dim> sizes;
    Values operands;
    for (const Value input : inputs) operands.push_back(stand_in(graph, input, sizes));
    const std::optional<Values> results = graph.expand({node.name, node.op}, [&] {
      return tensorflow::expand_op({graph, node.op, operands, node.attributes, draft_.producer});
    });
    if (!results) return;
    std::ranges::copy_if(*results, std::back_inserter(graph.main().results),
                         [](Value result) { return static_cast<bool>(result); });
    remove_dead_nodes(graph);

    Nodes nodes;
    Emitter emitter(draft_, nodes);
    for (size_t i = 0; i < operands.size(); ++i) emitter.bind(operands[i], node.inputs[i]);
    emitter.emit(graph.main());
    for (int port = 0; port < std::ssize(*results); ++port) {
      if (const Value result = (*results)[port]) {
        replaced[tensor_of(node.name, port)] = emitter.tensor_ref(result).tensor;
      }
    }
    // The new constants have to stay in the branch or the loop that the node was in.
    std::set<std::string> waits;
    for (const std::string& input : node.inputs) {
      const std::vector<std::string> own =
          is_control(input) ? std::vector{input}
                            : run_conditions.control_edges_for(input, draft_, added);
      if (!run_conditions.of(input).empty()) waits.insert(own.begin(), own.end());
    }
    for (NodeDef& part : nodes) {
      if (part.inputs.empty()) part.inputs.assign(waits.begin(), waits.end());
      added.push_back(std::move(part));
    }
  }

  GraphDraft& draft_;
  Program lowered_;
  std::unordered_map<std::string, const Origin*> origins_;
};

}  // namespace

void replace_unsupported_ops(GraphDraft& draft) {
  Replacer replacer(draft);
  draft.for_each_body([&](Nodes& body, const std::set<std::string>&) {
    replacer.replace_in(body);
    if (draft.consumer != Consumer::kTfjs) return;
    for (NodeDef& node : body) {
      for (const auto& [ops, defaults] : missing_defaults()) {
        if (is_among(node.op, ops)) node.attributes.insert(defaults.begin(), defaults.end());
      }
    }
  });
  draft.prune();
}

}  // namespace trueshape::converting

// WebGL keeps whole numbers in float textures, so sizes and indices can be rounded or overflow.
#include "check/targets/checks.h"
#include "check/targets/magnitudes.h"
#include "core/base/elements.h"
#include "core/base/fail.h"
#include "core/base/places.h"
#include "core/base/suggest.h"
#include "core/base/word_list.h"
#include "core/ir/rewrite.h"
#include "core/ops/array/gather.h"
#include "frontends/tensorflow/flat_graph.h"

namespace trueshape::targets {
namespace {

// These ops pass a tensor on without running a kernel, or are evaluated on the CPU.
constexpr std::string_view kHostOps =
    "Const Input Shape ShapeN Size Rank Identity IdentityN Reshape Squeeze ExpandDims StopGradient "
    "Enter Exit Switch Merge NextIteration While StatelessWhile If StatelessIf TensorArraySizeV3";

struct NumberRange {
  DType storage;
  int64_t exact;  // every whole number up to this one is held exactly
  std::string_view limits;
};

constexpr NumberRange kHalfRange{DType::kFloat16, 2048,
                                 "half floats are exact only up to 2048, and end at 65504"};
constexpr NumberRange kFloatRange{DType::kFloat32, 1 << 24, "floats are exact only up to 16777216"};

bool is_exact_in(int64_t number, const NumberRange& range) {
  return std::abs(number) <= range.exact ||
         load<double>(make_scalar(range.storage, number)) == number;
}

// A number in an integer tensor that would be rounded when stored in a texture.
std::optional<int64_t> find_inexact_number(Value value, const NumberRange& range) {
  if (!value || value.is_opaque() || !is_integer(value.dtype())) return std::nullopt;
  std::vector<int64_t> numbers;
  if (value.is_constant()) numbers = load_all<int64_t>(value.constant());
  for (const std::optional<Element>& element : value.elements().value_or(Elements())) {
    if (element && element->numerator.is_constant()) numbers.push_back(element->numerator.value());
  }
  const auto spoilt =
      std::ranges::find_if_not(numbers, [&](int64_t number) { return is_exact_in(number, range); });
  return spoilt == numbers.end() ? std::nullopt : std::optional(*spoilt);
}

// The name of the input whose shape `origin` computes with, or "". `known` holds the results for
// the earlier origins.
std::string sizing_input(const Program& program, const Origin& origin,
                         const std::vector<std::string>& known) {
  for (const Value operand : origin.inputs) {
    if (!operand || operand.is_opaque()) continue;
    if (is_among(origin.op, "Shape ShapeN Size") && !program.inputs().empty()) {
      uint32_t axes = 0;
      for (const Dim& size : operand.shape()) axes |= size.lineage.input_axes;
      return program.inputs()[axes == 0 ? 0 : program.input_axes()[std::countr_zero(axes)].input]
          .name;
    }
    if (const OriginId id = operand.node().origin; id < known.size() && !known[id].empty())
      return known[id];
  }
  return {};
}

// Adds limits that keep the size-dependent integers in `value` exact. Returns false if it cannot.
bool limit_free_numbers(Value value, const Magnitudes& magnitudes, const NumberRange& range,
                        SizeLimits& limits) {
  if (!value || value.is_opaque() || !is_integer(value.dtype())) return true;
  const std::optional<Shape> bounds = magnitudes.of(value);
  // find_inexact_number has already tested the elements that are constant.
  const bool is_tried = value.elements().has_value();
  return bounds && std::ranges::all_of(*bounds, [&](const Dim& bound) {
           return (bound.is_constant() && is_tried) || limits.admits({bound}, range.exact);
         });
}

std::optional<Finding> find_inexact_size(const ModelFile& model, const Program& program,
                                         Target target, const NumberRange& range,
                                         SizeLimits& limits) {
  // Conversion folds constants and fixed input sizes, so in an unconverted model only numbers that
  // come from free sizes matter.
  const bool is_converted = model.format == Format::kTfjsGraphModel;
  const bool has_free_sizes = std::ranges::any_of(program.inputs(), [](const Input& input) {
    return !input.declared.shape || std::ranges::count(*input.declared.shape, -1) > 0;
  });
  const Magnitudes magnitudes(program.graph(), limits);
  std::optional<Finding> unbounded;
  std::vector<std::string> inputs;
  for (const Origin& origin : program.graph().origins()) {
    const std::string input = inputs.emplace_back(sizing_input(program, origin, inputs));
    if (is_among(origin.op, kHostOps) || (!is_converted && (input.empty() || !has_free_sizes)))
      continue;
    for (const Value output : origin.outputs) {
      const std::optional<int64_t> number = find_inexact_number(output, range);
      if (!limit_free_numbers(output, magnitudes, range, limits) && !unbounded) {
        unbounded = fault_at(
            Code::kUnsupportedOp, origin.name, origin.op,
            fmt::format("its numbers follow from free sizes, Trueshape cannot bound them, and {}",
                        range.limits),
            suggest("give the sizes with {}", action::GiveShape{}));
      }
      if (!number) continue;
      Finding finding = fault_at(
          Code::kTargetPrecision, origin.name, origin.op,
          fmt::format("the number {} passes through a texture, and {}", *number, range.limits));
      finding.arguments.push_back({"number", *number});
      if (input.empty()) return finding;
      set_cause(finding, Place::Kind::kInput, input);
      action::RunFix fix{target};
      for (const Input& port : program.inputs())
        fix.shapes.push_back({port.name, reported(port.value.type().shape)});
      finding.suggestions = {suggest("make `{}` smaller", input),
                             suggest("let {} work the sizes out beforehand", fix)};
      return finding;
    }
  }
  return unbounded;
}

// Finds an axis too long to index exactly. It only warns, since the indices depend on the data.
std::optional<Finding> find_long_table(const Graph& graph, const NumberRange& range,
                                       SizeLimits& limits) {
  std::optional<Finding> finding;
  const auto consider = [&](const Origin& origin, const Dim& rows) {
    if (limits.admits({rows}, range.exact + 1) || finding) return;
    finding = fault_at(Code::kTargetPrecision, origin.name, origin.op,
                       fmt::format("its indices go up to {}, and {}", rows - 1, range.limits));
    finding->severity = Severity::kWarning;
    finding->help = "those beyond will be wrong: use a smaller input, or another back end";
  };
  for_each_node(graph.main(), [&](const Node& node) {
    const Origin& origin = graph.origins()[node.origin];
    if (const auto* gather = node.as<ops::Gather>(); gather && !node.inputs[1].is_constant()) {
      consider(origin, node.inputs[0].dim(gather->axis));
    } else if (origin.op == "TopKV2" && !origin.inputs.empty() && !origin.inputs[0].is_opaque()) {
      consider(origin, origin.inputs[0].dim(-1));
    } else if (is_among(origin.op, "ArgMax ArgMin") && !origin.outputs.empty() &&
               origin.inputs.size() == 2 && origin.inputs[1].is_constant()) {
      consider(origin, origin.inputs[0].dim(load<int64_t>(origin.inputs[1].constant())));
    }
  });
  return finding;
}

}  // namespace

Findings check_precision(const ModelFile& model, const Program& program, Target target,
                         SizeLimits& limits) {
  if (target != Target::kTfjsWebgl && target != Target::kTfjsWebglF16) return {};
  const NumberRange& range = target == Target::kTfjsWebglF16 ? kHalfRange : kFloatRange;
  // A layers model computes its sizes in JavaScript, so they never pass through a texture.
  const std::optional<Finding> size =
      holds_layers(model.format) ? std::nullopt
                                 : find_inexact_size(model, program, target, range, limits);
  const std::optional<Finding> table = find_long_table(program.graph(), range, limits);
  Findings findings;
  if (size) findings.push_back(*size);
  if (table && (!size || size->code != table->code)) findings.push_back(*table);
  return findings;
}

}  // namespace trueshape::targets

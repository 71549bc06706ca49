// Ops on elements, reductions and products.
#include "convert/emit/emitter.h"
#include "core/base/elements.h"
#include "core/ops/array/sort.h"
#include "core/ops/core.h"
#include "core/ops/math/cumulative.h"
#include "core/ops/math/segment.h"
#include "engine/passes/matching.h"

namespace trueshape::converting {
namespace {

TensorRefs inputs_of(Emitter& out, const Node& node) {
  TensorRefs inputs;
  for (const Value input : node.inputs) inputs.push_back(out.tensor_ref(input));
  return inputs;
}

TensorRef unary(Emitter& out, Node& node, const ops::Unary& op) {
  using enum ops::Unary::Function;
  const TensorRef x = out.tensor_ref(node.inputs[0]);
  if (op.function == kNot) {
    return x.dtype == DType::kBool ? out.add_untyped("LogicalNot", {x}, {}, x.dtype)
                                   : out.add("Invert", {x});
  }
  if (op.function == kErfc && out.is_for_tfjs()) {
    return out.add("Sub", {out.number(x.dtype, 1), out.add("Erf", {x})});
  }
  if (x.dtype == DType::kComplex64) fail_to_emit("complex arithmetic");
  return out.add(op.name(), {x});
}

TensorRef prelu(Emitter& out, const Node& node) {
  const TensorRef x = out.tensor_ref(node.inputs[0]);
  const std::optional<float> slope = passes::constant_number(node.inputs[1]);
  if (slope && node.inputs[1].rank() <= node.inputs[0].rank()) {
    return out.add("LeakyRelu", {x}, {{"alpha", double{*slope}}});
  }
  const TensorRef slopes = out.tensor_ref(node.inputs[1]);
  if (out.is_for_tfjs()) return out.add("Prelu", {x, slopes});
  const TensorRef below = out.add("Minimum", {x, out.number(x.dtype, 0)});
  return out.add("AddV2", {out.add("Relu", {x}), out.add("Mul", {below, slopes})});
}

TensorRef logical(Emitter& out, const TensorRefs& in, std::string_view name) {
  if (in[0].dtype != DType::kBool) return out.add(fmt::format("Bitwise{}", name), in);
  if (name == "Xor") return out.add("NotEqual", in);
  return out.add_untyped(fmt::format("Logical{}", name), in, {}, DType::kBool);
}

TensorRef binary(Emitter& out, Node& node, const ops::Binary& op) {
  using enum ops::Binary::Function;
  if (op.function == kPrelu) return prelu(out, node);
  const TensorRefs in = inputs_of(out, node);
  switch (op.function) {
    case kAdd:
      return out.add(in[0].dtype == DType::kString ? "Add" : "AddV2", in);
    case kDiv:
      return out.add(is_integer(in[0].dtype) ? "TruncateDiv" : "RealDiv", in);
    case kMin:
      return out.add("Minimum", in);
    case kMax:
      return out.add("Maximum", in);
    case kAnd:
    case kOr:
    case kXor:
      return logical(out, in, op.name());
    default:
      return out.add(op.name(), in);
  }
}

TensorRef compare(Emitter& out, Node& node, const ops::Compare& op) {
  return out.add(op.name(), inputs_of(out, node), {}, DType::kBool);
}

TensorRef select(Emitter& out, Node& node, const ops::Select&) {
  const DType dtype = node.output().dtype();
  return out.add("SelectV2", inputs_of(out, node), {{"T", dtype}}, dtype);
}

TensorRef cast(Emitter& out, Node& node, const ops::Cast& op) {
  return out.cast(out.tensor_ref(node.inputs[0]), op.to);
}

// In the order of Reduce::Function.
constexpr std::array<std::string_view, 7> kReductions = {"Sum", "Mean", "Prod", "Min",
                                                         "Max", "All",  "Any"};

TensorRef reduced(Emitter& out, ops::Reduce::Function function, const TensorRef& x,
                  const ops::Axes& axes) {
  Attributes attributes = {{"keep_dims", true}};
  if (x.dtype != DType::kBool) attributes["T"] = x.dtype;
  return out.add_untyped(kReductions[static_cast<size_t>(function)], {x, out.integers(axes)},
                         std::move(attributes), x.dtype);
}

TensorRef reduce(Emitter& out, Node& node, const ops::Reduce& op) {
  return reduced(out, op.function, out.tensor_ref(node.inputs[0]), op.axes);
}

TensorRef arg_extreme(Emitter& out, Node& node, const ops::ArgExtreme& op) {
  Shape shape = node.inputs[0].shape();
  shape.erase(shape.begin() + op.axis);
  const TensorRef found =
      out.add(op.name(), {out.tensor_ref(node.inputs[0]), out.size(op.axis)}, {}, DType::kInt64);
  return out.reshape(found, shape, node.output().shape());
}

TensorRef arg_sort(Emitter& out, Node& node, const ops::ArgSort& op) {
  const TensorRef x = out.tensor_ref(node.inputs[0]);
  const TensorRef best = out.add(
      "TopKV2", {op.descending ? x : out.add("Neg", {x}), out.size(op.count)}, {{"sorted", true}});
  return best.output(1, DType::kInt32);
}

TensorRef cumulative(Emitter& out, Node& node, const ops::Cumulative& op) {
  return out.add(op.function == ops::Cumulative::Function::kSum ? "Cumsum" : "Cumprod",
                 {out.tensor_ref(node.inputs[0]), out.size(op.axis)},
                 {{"exclusive", op.order.exclusive}, {"reverse", op.order.reversed}});
}

// TensorFlow.js has no sum by segments. Rows with negative ids go to an extra row, which is cut
// off.
TensorRef segment_sum_for_tfjs(Emitter& out, Node& node, const ops::Segment& op) {
  const TensorRef ids =
      out.cast(out.reshape(node.inputs[1], {node.inputs[1].dim(0), 1}), DType::kInt32);
  const TensorRef places = out.add("Maximum", {out.add("AddV2", {ids, out.size(1)}), out.size(0)});
  const TensorRef rows = out.tensor_ref(node.inputs[0]);
  Shape shape = node.output().shape();
  shape[0] = op.count + 1;
  const TensorRef sums = out.add("ScatterNd", {places, rows, out.sizes(shape)},
                                 {{"T", rows.dtype}, {"Tindices", DType::kInt32}}, rows.dtype);
  Extents begin(shape.size(), 0);
  begin[0] = 1;
  return out.add("Slice", {sums, out.integers(begin), out.integers(Extents(shape.size(), -1))},
                 {{"Index", DType::kInt32}});
}

TensorRef segment(Emitter& out, Node& node, const ops::Segment& op) {
  if (out.is_for_tfjs() && op.function == ops::Reduce::Function::kSum)
    return segment_sum_for_tfjs(out, node, op);
  const TensorRefs in = inputs_of(out, node);
  return out.add(fmt::format("UnsortedSegment{}", kReductions[static_cast<size_t>(op.function)]),
                 {in[0], in[1], out.size(op.count)}, {{"Tindices", in[1].dtype}});
}

TensorRef softmax(Emitter& out, Node& node, const ops::Softmax& op) {
  return out.add(op.name(), inputs_of(out, node));
}

TensorRefs normalize(Emitter& out, Node& node, const ops::Normalize& op) {
  constexpr auto kMean = ops::Reduce::Function::kMean;
  const TensorRef x = out.tensor_ref(node.inputs[0]);
  const TensorRef mean = reduced(out, kMean, x, op.axes);
  const TensorRef centred = out.add("Sub", {x, mean});
  const TensorRef variance = reduced(out, kMean, out.add("Square", {centred}), op.axes);
  const TensorRef factor =
      out.add("Rsqrt", {out.add("AddV2", {variance, out.number(x.dtype, op.epsilon)})});
  return {out.add("Mul", {centred, factor}), mean, variance};
}

TensorRef matmul(Emitter& out, Node& node, const ops::MatMul& op) {
  TensorRefs in = inputs_of(out, node);
  const Shape& result = node.output().shape();
  if (result.size() == 2) {
    return out.add("MatMul", in,
                   {{"transpose_a", op.transpose_a}, {"transpose_b", op.transpose_b}});
  }
  if (out.is_for_tfjs() && !tfjs_can_multiply(node.inputs[0].shape(), node.inputs[1].shape())) {
    for (const int i : {0, 1}) {
      Shape whole = result;
      std::copy_n(node.inputs[i].shape().end() - 2, 2, whole.end() - 2);
      if (whole != node.inputs[i].shape())
        in[i] = out.add("BroadcastTo", {in[i], out.sizes(whole)});
    }
  }
  return out.add("BatchMatMulV2", in, {{"adj_x", op.transpose_a}, {"adj_y", op.transpose_b}});
}

TensorRef random(Emitter& out, Node& node, const ops::Random& op) {
  // In the order of Random::Distribution.
  constexpr std::array<std::string_view, 3> kOps = {"RandomUniform", "RandomStandardNormal",
                                                    "TruncatedNormal"};
  return out.add(kOps[static_cast<size_t>(op.distribution)], {out.sizes(node.output().shape())},
                 {{"dtype", op.type.dtype}}, op.type.dtype);
}

}  // namespace

bool tfjs_can_multiply(const Shape& a, const Shape& b) {
  const Shape left(a.begin(), a.end() - 2);
  const Shape right(b.begin(), b.end() - 2);
  return left == right || product(left) == 1 || product(right) == 1;
}

void add_arithmetic_rules(Rules& rules) {
  rules.add(arg_extreme);
  rules.add(arg_sort);
  rules.add(binary);
  rules.add(cast);
  rules.add(compare);
  rules.add(cumulative);
  rules.add(matmul);
  rules.add(normalize);
  rules.add(random);
  rules.add(reduce);
  rules.add(segment);
  rules.add(select);
  rules.add(softmax);
  rules.add(unary);
}

}  // namespace trueshape::converting

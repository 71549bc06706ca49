#include "core/ops/array/sizes.h"

#include "core/base/elements.h"
#include "core/ir/demands.h"
#include "core/ops/array/movement.h"

namespace trueshape::ops {
namespace {

constexpr const char* kNegativeSize = "a size cannot be {0}";

Shape read(Value x, bool may_be_negative) {
  require_integer(x, "a tensor of sizes");
  std::optional<Elements> elements = x.elements();
  if (!elements && x.is_constant()) return to_shape(load_all<int64_t>(x.constant()));
  if (!elements) {
    if (x.node().follows_opaque) throw TypeNotKnown();
    fail(Code::kUnsupportedOp, "the number of sizes in a tensor of shape {} depends on data",
         x.shape());
  }
  if (!std::ranges::all_of(*elements, [](const auto& element) { return element.has_value(); })) {
    elements = x.graph().add(ReadSizes(may_be_negative), {x}).output().elements();
  }
  Shape dims;
  for (const std::optional<Element>& element : *elements) dims.push_back(element->numerator);
  return dims;
}

}  // namespace

std::string Sizes::settings() const { return fmt::format("sizes={}", sizes); }

Types Sizes::infer(Graph&, Inputs) const { return {{dtype, Shape{std::ssize(sizes)}}}; }

void Sizes::evaluate(Evaluation& call) const {
  for (int64_t i = 0; i < std::ssize(sizes); ++i) store(call.output(), i, call.resolve(sizes[i]));
}

std::optional<Elements> Sizes::elements(const Node&) const {
  Elements result;
  for (const Dim& size : sizes) result.emplace_back(Element{size});
  return result;
}

std::string ReadSizes::settings() const {
  return fmt::format("may_be_negative={}", may_be_negative);
}

Types ReadSizes::infer(Graph&, Inputs in) const { return {in[0].type()}; }

void ReadSizes::evaluate(Evaluation& call) const {
  for (int64_t i = 0; i < call.input().size(); ++i) {
    const auto value = load<int64_t>(call.input(), i);
    if (value < 0 && !may_be_negative) fail(Code::kShapeMismatch, kNegativeSize, value);
    store(call.output(), i, value);
  }
}

std::optional<Elements> ReadSizes::elements(const Node& node) const {
  std::optional<Elements> result = node.inputs[0].elements();
  for (std::optional<Element>& element : *result) {
    if (!element) {
      element = {may_be_negative ? node.graph->fresh_size(Interval()) : node.graph->fresh_size()};
    }
  }
  return result;
}

Types Iota::infer(Graph&, Inputs) const { return {{dtype, Shape{length}}}; }

void Iota::evaluate(Evaluation& call) const {
  for (int64_t i = 0; i < call.output().size(); ++i) store(call.output(), i, i);
}

Value sizes(Graph& graph, Shape sizes, DType dtype) {
  return graph.add(Sizes(std::move(sizes), dtype), {}).output();
}

Value size_scalar(Graph& graph, const Dim& size, DType dtype) {
  return reshape(sizes(graph, {size}, dtype), {});
}

Value iota(Graph& graph, const Dim& length, DType dtype) {
  return graph.add(Iota(length, dtype), {}).output();
}

Shape read_sizes(Value x) {
  Shape dims = read(x, false);
  for (const Dim& dim : dims) x.graph().require_at_least(dim, 0, kNegativeSize);
  return dims;
}

Shape read_integers(Value x) { return read(x, true); }

}  // namespace trueshape::ops

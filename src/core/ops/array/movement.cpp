#include "core/ops/array/movement.h"

#include <algorithm>
#include <numeric>

#include "core/ir/constants.h"
#include "core/ir/demands.h"
#include "core/ops/array/slice.h"
#include "core/ops/array/source.h"
#include "core/ops/strided.h"

namespace trueshape::ops {
namespace {

// A size that was read from data may turn out to be -1.
bool may_be_left_over(const Dim& size) { return size.as_symbol() && size.bounds().low < 0; }

// If one of the new sizes is zero, TensorFlow leaves the zeros out of both products.
Dim product_without_zeros(Shape sizes, bool tests_symbols) {
  for (Dim& size : sizes) {
    if (tests_symbols || size.is_constant()) size = max(size, 1);
  }
  return product(sizes);
}

void fill_in_left_over(Shape& shape, const Shape& from, Graph& graph) {
  Shape others;
  for (const Dim& size : shape) {
    if (size != -1) others.push_back(may_be_left_over(size) ? max(size, -size) : size);
  }
  if (others.size() + 1 < shape.size()) {
    fail(Code::kShapeMismatch, "only one size of the new shape {} may be -1", shape);
  }
  // Only sizes that were read from data are tested for zero as the plan runs. For the others, the
  // simpler expression is what lets a size be recognised downstream.
  const bool follows_data = std::ranges::any_of(shape, may_be_left_over);
  const Dim negative_if_empty = follows_data || product(others) == 0 ? product(others) - 1 : 0;
  const Dim count =
      if_negative(negative_if_empty, product_without_zeros(from, follows_data), product(from));
  const Dim given = product_without_zeros(others, follows_data);
  if (const auto left_over = std::ranges::find(shape, Dim(-1)); left_over != shape.end()) {
    *left_over = graph.require_multiple(count, given, "{0} elements do not make rows of {1}");
  }
  for (Dim& size : shape) {
    if (!may_be_left_over(size)) continue;
    graph.require_at_least(size, -1, "a size cannot be {0}");
    size = if_negative(size, floor_div(count, given), size);
  }
}

}  // namespace

Types Reshape::infer(Graph& graph, Inputs in) const {
  graph.require_equal(product(in[0].shape()), product(shape),
                      "{0} elements cannot be reshaped to a shape that holds {1}");
  return {{in[0].dtype(), shape}};
}

Values Reshape::gradient(Node& node, Inputs output_gradients) const {
  return {node.graph->add(Reshape(node.inputs[0].shape()), {output_gradients[0]}).output()};
}

std::optional<Elements> Reshape::elements(const Node& node) const {
  return node.inputs[0].elements();
}

std::string Transpose::settings() const { return fmt::format("order={}", order); }

Types Transpose::infer(Graph&, Inputs in) const {
  if (!std::ranges::is_permutation(order, axis_range(0, in[0].rank()))) {
    fail(Code::kShapeMismatch, "{} is no order for the axes of {}", order, in[0].shape());
  }
  Shape shape;
  for (const int64_t axis : order) shape.push_back(in[0].dim(axis));
  return {{in[0].dtype(), std::move(shape)}};
}

void Transpose::evaluate(Evaluation& call) const {
  const Layout source = row_major(call.input().extents());
  Layout permuted;
  for (const int64_t axis : order) permuted.strides.push_back(source.strides[axis]);
  const Extents& extents = call.output().extents();
  copy_strided(extents, call.input(), permuted, call.output(), row_major(extents));
}

Values Transpose::gradient(Node&, Inputs output_gradients) const {
  Axes inverse(order.size());
  for (int64_t axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return {transpose(output_gradients[0], std::move(inverse))};
}

std::optional<Elements> Transpose::elements(const Node& node) const {
  return move_elements(node, 1);
}

Types Broadcast::infer(Graph& graph, Inputs in) const {
  const Shape& from = in[0].shape();
  if (from.size() > shape.size()) {
    fail(Code::kShapeMismatch, "{} cannot be broadcast to {}", from, shape);
  }
  for (size_t back = 1; back <= from.size(); ++back) {
    graph.require(
        {from[from.size() - back], Condition::Relation::kBroadcastsTo, shape[shape.size() - back]},
        "a size of {0} cannot be broadcast to {1}");
  }
  return {{in[0].dtype(), shape}};
}

void Broadcast::evaluate(Evaluation& call) const {
  Tensor& result = call.output();
  copy_strided(result.extents(), call.input(),
               broadcast_layout(call.input().extents(), result.rank()), result,
               row_major(result.extents()));
}

Values Broadcast::gradient(Node&, Inputs output_gradients) const { return {output_gradients[0]}; }

std::optional<Elements> Broadcast::elements(const Node& node) const {
  return move_elements(node, 1);
}

std::string Concat::settings() const { return fmt::format("axis={}", axis); }

Types Concat::infer(Graph& graph, Inputs in) const {
  Shape shape = in[0].shape();
  for (const Value part : in.subspan(1)) {
    if (part.rank() != in[0].rank()) {
      fail(Code::kShapeMismatch, "cannot join {} and {}, whose ranks differ", in[0].shape(),
           part.shape());
    }
    for (int i = 0; i < part.rank(); ++i) {
      shape[i] = i == axis ? shape[i] + part.dim(i)
                           : graph.require_equal(shape[i], part.dim(i),
                                                 "cannot join parts whose sizes are {0} and {1} on "
                                                 "an axis that is not joined");
    }
  }
  return {{require_same_dtype(in), std::move(shape)}};
}

void Concat::evaluate(Evaluation& call) const {
  Layout place = row_major(call.output().extents());
  for (int i = 0; i < call.input_count(); ++i) {
    const Tensor& part = call.input(i);
    copy_strided(part.extents(), part, row_major(part.extents()), call.output(), place);
    place.offset += part.extent(axis) * place.strides[axis];
  }
}

Values Concat::gradient(Node& node, Inputs output_gradients) const {
  const Value dy = output_gradients[0];
  Region region = region_of(dy.shape(), {});
  Values parts;
  for (const Value part : node.inputs) {
    region.size[axis] = part.dim(axis);
    parts.push_back(slice(dy, region));
    region.begin[axis] = region.begin[axis] + part.dim(axis);
  }
  return parts;
}

std::optional<Elements> Concat::elements(const Node& node) const {
  return move_elements(node, std::ssize(node.inputs));
}

std::optional<Elements> StopGradient::elements(const Node& node) const {
  return node.inputs[0].elements();
}

Value reshape(Value x, Shape shape) {
  if (shape == x.shape()) return x;
  if (std::ranges::any_of(shape,
                          [](const Dim& size) { return size == -1 || may_be_left_over(size); })) {
    fill_in_left_over(shape, x.shape(), x.graph());
  }
  return x.graph().add(Reshape(std::move(shape)), {x}).output();
}

Value expand_dims(Value x, int64_t axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + resolve_axis(axis, x.rank() + 1), 1);
  return reshape(x, std::move(shape));
}

Value squeeze(Value x, const Axes& axes) {
  const Axes dropped = resolve_axes(axes, x.rank());
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(dropped, axis) == 0) {
      shape.push_back(x.dim(axis));
    } else {
      x.graph().require_equal(x.dim(axis), 1, "an axis of size {0} cannot be squeezed away");
    }
  }
  return reshape(x, std::move(shape));
}

Value transpose(Value x, Axes order) {
  for (int64_t& axis : order) axis = x.resolve_axis(axis);
  if (order == axis_range(0, x.rank())) return x;
  return x.graph().add(Transpose(std::move(order)), {x}).output();
}

Value move_axis(Value x, int64_t from, int64_t to) {
  Axes order = axis_range(0, x.rank());
  order.erase(order.begin() + x.resolve_axis(from));
  order.insert(order.begin() + x.resolve_axis(to), x.resolve_axis(from));
  return transpose(x, std::move(order));
}

Value broadcast_to(Value x, Shape shape) {
  return shape == x.shape() ? x : x.graph().add(Broadcast(std::move(shape)), {x}).output();
}

Value full(Graph& graph, DType dtype, Shape shape, double value) {
  return broadcast_to(scalar(graph, dtype, value), std::move(shape));
}

Value zeros_like(Value x) { return broadcast_to(zero(x.graph(), x.dtype()), x.shape()); }

Value tile(Value x, const Shape& multiples) {
  if (std::ssize(multiples) != x.rank()) {
    fail(Code::kShapeMismatch, "cannot tile {} by {}, whose rank differs", x.shape(), multiples);
  }
  Shape spaced;
  Shape repeated;
  Shape tiled;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (multiples[axis] != 1) {
      spaced.emplace_back(1);
      repeated.push_back(multiples[axis]);
    }
    spaced.push_back(x.dim(axis));
    repeated.push_back(x.dim(axis));
    tiled.push_back(x.dim(axis) * multiples[axis]);
  }
  return reshape(broadcast_to(reshape(x, spaced), repeated), tiled);
}

Value concat(Values parts, int64_t axis) {
  if (parts.empty()) fail(Code::kInvalidOp, "there is nothing to join");
  const Value first = parts[0];
  const Concat op(first.resolve_axis(axis));
  return parts.size() == 1 ? first : first.graph().add(op, std::move(parts)).output();
}

Value stack(Values parts, int64_t axis) {
  for (Value& part : parts) part = expand_dims(part, axis);
  return concat(std::move(parts), axis);
}

Value stop_gradient(Value x) { return x.graph().add(StopGradient(), {x}).output(); }

Axes resolve_axes(const Axes& axes, int rank) {
  Axes resolved;
  for (const int64_t axis : axes) {
    resolved.push_back(resolve_axis(axis, rank));
    if (std::ranges::count(resolved, resolved.back()) > 1) {
      fail(Code::kInvalidOp, "the axes {} name one axis twice", axes);
    }
  }
  return resolved;
}

Axes axis_range(int64_t first, int64_t last) {
  Axes axes(std::max<int64_t>(last - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

}  // namespace trueshape::ops

// Kernels that move elements. Each thread fetches one scalar or vector of the result.
#include <numeric>

#include "core/base/integers.h"
#include "engine/webgpu/kernels.h"

namespace trueshape::webgpu {
namespace {

constexpr size_t kMostParts = kMostBuffers - 1;

Value add_strided(std::string_view label, Value x, const Extents& extents,
                  const ops::Layout& layout, Epilogue epilogue) {
  Shader shader(std::move(epilogue), is_readable_as_vec4(extents, layout));
  const std::string code = fmt::format("\n  store(index, {});", shader.read(x, extents, layout));
  return std::move(shader).add_for_each(x.graph(), label, code);
}

Value add_broadcast(std::string_view label, Value x, const Extents& extents, Epilogue epilogue) {
  const ops::Layout layout = ops::broadcast_layout(extents_of(x), std::ssize(extents));
  return add_strided(label, x, extents, layout, std::move(epilogue));
}

Value add_transpose(Value x, const ops::Axes& order, const std::optional<Epilogue>& epilogue) {
  const Extents from = extents_of(x);
  const ops::Layout dense = ops::row_major(from);
  Extents extents = from;
  ops::Layout turned = dense;
  for (size_t axis = 0; axis < order.size(); ++axis) {
    extents[axis] = from[order[axis]];
    turned.strides[axis] = dense.strides[order[axis]];
  }
  return add_strided("Transpose", x, extents, turned,
                     epilogue.value_or(Epilogue::plain({x.dtype(), to_shape(extents)})));
}

Value add_concat(std::span<const Value> parts, int axis, const std::optional<Epilogue>& epilogue) {
  Shape shape = parts.front().shape();
  shape[axis] = 0;
  std::vector<int64_t> lengths;
  for (const Value part : parts) {
    shape[axis] = shape[axis] + part.dim(axis);
    lengths.push_back(product(std::span(part.shape()).subspan(axis)).value());
  }
  Shader shader(epilogue.value_or(Epilogue::plain({parts.front().dtype(), shape})),
                std::ranges::all_of(lengths, [](int64_t length) { return length % 4 == 0; }));
  shader.define("LENGTH", std::reduce(lengths.begin(), lengths.end()));
  std::string code = R"(
  let row = index / LENGTH;
  let at = index % LENGTH;
  var value: T;)";
  for (int64_t i = 0, start = 0; i < std::ssize(parts); start += lengths[i++]) {
    shader.bind(fmt::format("part{}", i), parts[i]);
    code += fmt::format(
        "\n  if (at - {1}u < {2}u) {{ value = part{0}[(row * {2}u + at - {1}u) / LANES]; }}", i,
        start, lengths[i]);
  }
  return std::move(shader).add_for_each(parts.front().graph(), "Concat",
                                        code + "\n  store(index, value);");
}

}  // namespace

Value add_kernel(const ops::Transpose& op, Node& node, Epilogue epilogue) {
  return add_transpose(node.inputs[0], op.order, std::move(epilogue));
}

Value transposed_matrices(Value x) {
  ops::Axes order = ops::axis_range(0, x.rank());
  std::swap(order.back(), order.end()[-2]);
  return x.is_constant() ? ops::transpose(x, order) : add_transpose(x, order, std::nullopt);
}

Value add_kernel(const ops::Slice& op, Node& node, Epilogue epilogue) {
  ops::Layout part = ops::row_major(extents_of(node.inputs[0]));
  for (size_t axis = 0; axis < part.strides.size(); ++axis) {
    part.offset += op.region.begin[axis].value() * part.strides[axis];
    part.strides[axis] *= op.region.size[axis] == 1 ? 1 : op.region.step[axis];
  }
  return add_strided(op.name(), node.inputs[0], extents_of(node.output()), part,
                     std::move(epilogue));
}

Value add_kernel(const ops::Broadcast& op, Node& node, Epilogue epilogue) {
  return add_broadcast(op.name(), node.inputs[0], extents_of(node.output()), std::move(epilogue));
}

Value add_elementwise(Value first, Epilogue epilogue) {
  const Extents extents = static_extents(*epilogue.type.shape).value();
  return add_broadcast("Elementwise", first, extents, std::move(epilogue));
}

Value add_kernel(const ops::Concat& op, Node& node, Epilogue epilogue) {
  Values parts = node.inputs;
  while (parts.size() > kMostParts) {
    Values joined;
    for (size_t first = 0; first < parts.size(); first += kMostParts) {
      const auto some = std::span(parts).subspan(first, std::min(kMostParts, parts.size() - first));
      joined.push_back(some.size() == 1 ? some.front() : add_concat(some, op.axis, std::nullopt));
    }
    parts = std::move(joined);
  }
  return add_concat(parts, op.axis, std::move(epilogue));
}

Value add_kernel(const ops::Pad& op, Node& node, Epilogue epilogue) {
  const Extents from = extents_of(node.inputs[0]);
  const Extents to = extents_of(node.output());
  Shader shader(std::move(epilogue), !from.empty() && from.back() % 4 == 0 && to.back() % 4 == 0 &&
                                         op.before.back().value() % 4 == 0);
  shader.bind("inner", node.inputs[0]);
  std::string code = "\n  var at = 0u;\n  var is_inside = true;";
  for (size_t axis = 0; axis < from.size(); ++axis) {
    code += fmt::format(R"(
  let place{0} = index / {1}u % {2}u - {3}u;
  is_inside &= place{0} < {4}u;
  at = at * {4}u + place{0};)",
                        axis, ops::row_major(to).strides[axis], to[axis], op.before[axis].value(),
                        from[axis]);
  }
  code += fmt::format(R"(
  var value = {};
  if (is_inside) {{ value = inner[at / LANES]; }}
  store(index, value);)",
                      shader.read_broadcast(node.inputs[1], {}));
  return std::move(shader).add_for_each(*node.graph, op.name(), code);
}

int buffers_read_by(const Node& node) {
  return node.as<ops::Resize>() ? 3 : static_cast<int>(std::min(node.inputs.size(), kMostParts));
}

}  // namespace trueshape::webgpu

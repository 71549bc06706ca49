#include "engine/webgpu/shader.h"

#include <cmath>

#include "core/base/integers.h"
#include "engine/passes/matching.h"
#include "engine/webgpu/formula_code.h"

namespace trueshape::webgpu {
namespace {

// The number of workgroups that every device allows along one side of a dispatch.
constexpr int64_t kMostGroups = 65535;

// Arithmetic on u32 wraps round, so this serves for a negative number too.
std::string u32(int64_t number) { return fmt::format("{}u", static_cast<uint32_t>(number)); }

// Where element `index` of a tensor with these extents lies in `layout`.
std::string offset_code(const Extents& extents, const ops::Layout& layout) {
  std::string code;
  int64_t inner = 1;
  for (auto axis = std::ssize(extents) - 1; axis >= 0;) {
    // Axes that are also contiguous in the layout are merged into one.
    const int64_t stride = layout.strides[axis];
    int64_t length = extents[axis--];
    while (length > 1 && axis >= 0 &&
           (extents[axis] == 1 || layout.strides[axis] == stride * length)) {
      length *= extents[axis--];
    }
    if (length > 1 && stride != 0) {
      code += fmt::format("index / {}{} * {} + ", u32(inner), axis < 0 ? "" : " % " + u32(length),
                          u32(stride));
    }
    inner *= length;
  }
  return code + u32(layout.offset);
}

}  // namespace

Extents extents_of(Value value) { return static_extents(value.shape()).value(); }

bool is_literal(Value value) {
  const std::optional<float> number = passes::constant_number(value);
  return number && std::isfinite(*number);
}

bool is_readable_as_vec4(const Extents& extents, const ops::Layout& layout) {
  if (extents.empty() || extents.back() % 4 != 0) return false;
  if (layout.strides.back() != 1) return layout.strides.back() == 0;
  for (size_t axis = 0; axis + 1 < extents.size(); ++axis) {
    if (extents[axis] > 1 && layout.strides[axis] % 4 != 0) return false;
  }
  return layout.offset % 4 == 0;
}

Shader::Shader(Epilogue epilogue, bool is_vec4)
    : epilogue_(std::move(epilogue)),
      extents_(static_extents(*epilogue_.type.shape).value()),
      lanes_(is_vec4 && !extents_.empty() && extents_.back() % 4 == 0 ? 4 : 1) {
  declare(lanes_ == 4 ? "alias T = vec4f; alias Bits = vec4u; alias Truth = vec4<bool>;\n"
                      : "alias T = f32; alias Bits = u32; alias Truth = bool;\n");
  define("LANES", lanes_);
}

void Shader::define(std::string_view name, int64_t number) {
  declare(fmt::format("const {} = {};\n", name, u32(number)));
}

void Shader::bind(std::string_view name, Value value, std::string_view element_type) {
  declare(fmt::format("@group(0) @binding({}) var<storage> {}: array<{}>;\n", buffers_.size(), name,
                      element_type));
  buffers_.push_back(value);
}

std::string Shader::read(Value value, const Extents& extents, const ops::Layout& layout) {
  if (is_literal(value)) return literal(*passes::constant_number(value));
  const std::string name = fmt::format("operand{}", buffers_.size());
  const bool is_repeated = extents.empty() || layout.strides.back() == 0;
  bind(name, value, is_repeated ? "f32" : "T");
  const std::string offset = offset_code(extents, layout);
  return is_repeated ? fmt::format("T({}[{}])", name, offset)
                     : fmt::format("{}[({}) / LANES]", name, offset);
}

std::string Shader::read_broadcast(Value value, const Extents& extents) {
  return read(value, extents, ops::broadcast_layout(extents_of(value), std::ssize(extents)));
}

std::string Shader::store_function() {
  std::vector<std::string> inputs = {"value"};
  for (const Value operand : epilogue_.operands)
    inputs.push_back(read_broadcast(operand, extents_));
  const std::string code = formula_code(epilogue_.formula, inputs);
  return fmt::format(R"(@group(0) @binding({}) var<storage, read_write> results: array<T>;
fn store(index: u32, value: T) {{
{}  results[index / LANES] = result;
}})",
                     buffers_.size(), code);
}

Value Shader::add(Graph& graph, std::string_view label, int64_t threads, std::string_view code) && {
  const int64_t groups = ceil_div(threads, kGroupSize);
  const int64_t rows = ceil_div(groups, kMostGroups);
  const std::string store = store_function();
  Dispatch op;
  op.label = label;
  op.type = epilogue_.type;
  op.workgroups = {ceil_div(groups, rows), rows};
  op.source = fmt::format(R"({}{}
@compute @workgroup_size({})
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) member: u32) {{
  let group = id.y * {} + id.x;
  let thread = group * {} + member;
  if (group >= {}) {{ return; }}{}
}})",
                          declarations_, store, kGroupSize, u32(op.workgroups[0]), u32(kGroupSize),
                          u32(groups), code);
  op.source += functions_for(op.source);
  return graph.add(std::move(op), std::move(buffers_)).output();
}

Value Shader::add_for_each(Graph& graph, std::string_view label, std::string_view code) && {
  const int64_t size = element_count(extents_);
  const std::string start = fmt::format(R"(
  let index = thread * LANES;
  if (index >= {}) {{ return; }})",
                                        u32(size));
  return std::move(*this).add(graph, label, size / lanes_, start + std::string(code));
}

}  // namespace trueshape::webgpu

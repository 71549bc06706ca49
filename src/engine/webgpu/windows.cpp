// Kernels in which each result comes from a few pixels of its own channel.
#include "engine/passes/tuned/tuned_op.h"
#include "engine/webgpu/kernels.h"

namespace trueshape::webgpu {
namespace {

Shader shader_over_channels(Value image, Epilogue epilogue) {
  const int64_t channels = image.dim(-1).value();
  Shader shader(std::move(epilogue), channels % 4 == 0);
  shader.bind("image", image);
  shader.define("STRIPS", channels / shader.lanes());
  return shader;
}

// `fold` is an expression that combines the element `x` into `total`. `count` is the number of
// elements combined so far.
std::string window_code(std::string_view fold, std::string_view result) {
  return fmt::format(R"(
  let strip = thread % STRIPS;
  var total = T();
  var count = 0u;
  for (var tap = 0u; tap < TAPS; tap++) {{
    let pixel = source(thread / STRIPS, tap);
    if (pixel == NOWHERE) {{ continue; }}
    let x = image[pixel * STRIPS + strip];
    total = {};
    count++;
  }}
  store(index, {});)",
                     fold, result);
}

}  // namespace

void declare_windows(Shader& shader, const ops::Windows& windows, Value wide, Value narrow,
                     bool is_transposed) {
  cpu::Window window = passes::slide_over(windows, extents_of(wide));
  const std::array axes = {&window.depth, &window.height, &window.width};
  for (size_t i = 0; i < windows.size(); ++i)
    axes[3 - windows.size() + i]->output = narrow.dim(i + 1).value();
  shader.define("TAPS", window.taps());
  shader.define("NOWHERE", -1);
  if (window.is_pointwise()) {
    shader.declare("fn source(pixel: u32, tap: u32) -> u32 { return pixel; }\n");
    return;
  }
  using cpu::Axis;
  const auto define = [&](std::string_view name, int64_t Axis::* size) {
    shader.declare(fmt::format("const {} = vec3u({}, {}, {});\n", name, window.depth.*size,
                               window.height.*size, window.width.*size));
  };
  define(is_transposed ? "TO" : "FROM", &Axis::input);
  define(is_transposed ? "FROM" : "TO", &Axis::output);
  define("KERNEL", &Axis::kernel);
  define("STRIDE", &Axis::stride);
  define("DILATION", &Axis::dilation);
  define("PADDING", &Axis::padding);
  // A position before the image wraps round to one far after it.
  shader.declare(fmt::format(R"(
fn source(pixel: u32, tap: u32) -> u32 {{
  let place = vec3u(pixel / (TO.y * TO.z), pixel / TO.z, pixel) % TO;
  let reach = vec3u(tap / (KERNEL.y * KERNEL.z), tap / KERNEL.z, tap) % KERNEL * DILATION;
  {}
  let image = pixel / (TO.x * TO.y * TO.z);
  return select(NOWHERE, ((image * FROM.x + at.x) * FROM.y + at.y) * FROM.z + at.z, all(at < FROM));
}}
)",
                             is_transposed ? R"(let spread = place + PADDING - reach;
  let at = select(FROM, spread / STRIDE, spread % STRIDE == vec3u());)"
                                           : "let at = place * STRIDE + reach - PADDING;"));
}

Value add_depthwise(const ops::Conv& op, Node& node, Epilogue epilogue) {
  Shader shader = shader_over_channels(node.inputs[0], std::move(epilogue));
  shader.bind("weights", node.inputs[1]);
  declare_windows(shader, op.windows, node.inputs[0], node.output());
  return std::move(shader).add_for_each(
      *node.graph, "Depthwise", window_code("total + x * weights[tap * STRIPS + strip]", "total"));
}

Value add_kernel(const ops::Pool& op, Node& node, Epilogue epilogue) {
  Shader shader = shader_over_channels(node.inputs[0], std::move(epilogue));
  declare_windows(shader, op.windows, node.inputs[0], node.output());
  return std::move(shader).add_for_each(
      *node.graph, op.name(),
      op.function == ops::Pool::Function::kMax
          ? window_code("select(max(total, x), x, count == 0)", "total")
          : window_code("total + x", "total / f32(count)"));
}

// The CPU computes which pixels make each result, so the shader holds no position as a float.
Value add_kernel(const ops::Resize& op, Node& node, Epilogue epilogue) {
  const Extents from = extents_of(node.inputs[0]);
  const Extents to = extents_of(node.output());
  const ops::Taps down = taps_for(op.resampling, from[1], to[1]);
  const ops::Taps across = taps_for(op.resampling, from[2], to[2]);
  const int64_t count = std::ssize(down.indices) + std::ssize(across.indices);
  Tensor indices(DType::kInt32, {count});
  Tensor weights(DType::kFloat32, {count});
  for (int64_t next = 0; const ops::Taps* taps : {&down, &across}) {
    for (size_t i = 0; i < taps->indices.size(); ++i, ++next) {
      indices.mutable_data<int32_t>()[next] = static_cast<int32_t>(taps->indices[i]);
      weights.mutable_data<float>()[next] = taps->weights[i];
    }
  }

  Shader shader = shader_over_channels(node.inputs[0], std::move(epilogue));
  shader.bind("indices", ops::constant(*node.graph, indices), "u32");
  shader.bind("weights", ops::constant(*node.graph, weights), "f32");
  shader.define("FROM_HEIGHT", from[1]);
  shader.define("FROM_WIDTH", from[2]);
  shader.define("HEIGHT", to[1]);
  shader.define("WIDTH", to[2]);
  shader.define("DOWN", down.width);
  shader.define("ACROSS", across.width);
  return std::move(shader).add_for_each(*node.graph, op.name(), R"(
  let pixel = thread / STRIPS;
  let top = pixel / WIDTH % HEIGHT * DOWN;
  let left = HEIGHT * DOWN + pixel % WIDTH * ACROSS;
  var total = T();
  for (var y = top; y < top + DOWN; y++) {
    let row = (pixel / (HEIGHT * WIDTH) * FROM_HEIGHT + indices[y]) * FROM_WIDTH;
    var line = T();
    for (var x = left; x < left + ACROSS; x++) {
      line += weights[x] * image[(row + indices[x]) * STRIPS + thread % STRIPS];
    }
    total += weights[y] * line;
  }
  store(index, total);)");
}

}  // namespace trueshape::webgpu

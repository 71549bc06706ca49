// One matrix product serves matmul and both directions of convolution. Each thread computes a few
// rows of one or four columns in registers. It uses no shared memory, which is slow on phones.
#include "core/base/integers.h"
#include "engine/webgpu/kernels.h"

namespace trueshape::webgpu {
namespace {

// A thread takes more rows only if at least this many threads remain.
constexpr int64_t kPlentyOfThreads = 16384;

struct Product {
  std::string_view label;
  Value left;
  Value right;
  int64_t matrices = 1;
  int64_t rows = 0;
  int64_t depth = 0;  // of one tap
  int64_t columns = 0;
};

// Repeats each line that has a `#`, replacing that with every number below `count` in turn.
std::string unroll(std::string_view code, int64_t count) {
  std::string unrolled;
  while (!code.empty()) {
    const std::string line(code.substr(0, code.find('\n', 1)));
    code.remove_prefix(line.size());
    for (int64_t i = 0; i < (line.find('#') == std::string::npos ? 1 : count); ++i) {
      for (const char c : line) unrolled += c == '#' ? static_cast<char>('0' + i) : c;
    }
  }
  return unrolled;
}

// The shader must declare TAPS, and where the operands' elements for one tap begin:
// `left_start(matrix, row, column, tap)`, which may be NOWHERE, and `right_start(matrix, tap)`.
Value add_product(Shader shader, const Product& product) {
  const int64_t strips = product.columns / shader.lanes();
  int64_t rows_at_once = 4;
  while (rows_at_once > 1 &&
         product.matrices * (product.rows / rows_at_once) * strips < kPlentyOfThreads) {
    rows_at_once /= 2;
  }
  const int64_t blocks = ceil_div(product.rows, rows_at_once);
  const bool is_deep_in_fours = product.depth % 4 == 0;
  shader.bind("left", product.left, is_deep_in_fours ? "vec4f" : "f32");
  shader.bind("right", product.right);
  shader.define("MATRICES", product.matrices);
  shader.define("ROWS", product.rows);
  shader.define("DEPTH", product.depth);
  shader.define("COLUMNS", product.columns);
  shader.define("STRIPS", strips);
  shader.define("BLOCKS", blocks);
  shader.define("ROWS_AT_ONCE", rows_at_once);
  shader.define("STEP", is_deep_in_fours ? 4 : 1);
  shader.declare(is_deep_in_fours ? R"(
alias Weights = array<T, 4>;
fn weights_at(at: u32) -> Weights {
  return Weights(right[at], right[at + STRIPS], right[at + 2 * STRIPS], right[at + 3 * STRIPS]);
}
fn times(x: vec4f, w: Weights) -> T { return x.x * w[0] + x.y * w[1] + x.z * w[2] + x.w * w[3]; }
)"
                                  : R"(
fn weights_at(at: u32) -> T { return right[at]; }
fn times(x: f32, w: T) -> T { return x * w; }
)");
  const std::string code = unroll(R"(
  let column = thread % STRIPS * LANES;
  let first = thread / STRIPS % BLOCKS * ROWS_AT_ONCE;
  let matrix = thread / (STRIPS * BLOCKS);
  if (matrix >= MATRICES) { return; }
  var sum# = T();
  for (var tap = 0u; tap < TAPS; tap++) {
    let start# = left_start(matrix, min(first + #, ROWS - 1), column, tap);
    let top = (right_start(matrix, tap) + column) / LANES;
    for (var k = 0u; k < DEPTH / STEP; k++) {
      let weights = weights_at(top + k * STEP * STRIPS);
      if (start# != NOWHERE) { sum# += times(left[start# / STEP + k], weights); }
    }
  }
  if (first + # < ROWS) { store((matrix * ROWS + first + #) * COLUMNS + column, sum#); })",
                                  rows_at_once);
  return std::move(shader).add(product.left.graph(), product.label,
                               product.matrices * blocks * strips, code);
}

// `kernel` is [taps..., inputs / groups, outputs].
Value add_convolution(std::string_view label, const ops::Conv& op, Node& node, Value kernel,
                      Epilogue epilogue) {
  const Value image = node.inputs[0];
  const Extents sizes = extents_of(kernel);
  const int64_t columns = sizes.back();
  Shader shader(std::move(epilogue), columns / op.groups % 4 == 0);
  if (node.as<ops::Conv>()) {
    declare_windows(shader, op.windows, image, node.output());
  } else {
    declare_windows(shader, op.windows, node.output(), image, true);
  }
  shader.define("GROUPS", op.groups);
  shader.declare(R"(
fn left_start(matrix: u32, row: u32, column: u32, tap: u32) -> u32 {
  let pixel = source(row, tap);
  return select((pixel * GROUPS + column / (COLUMNS / GROUPS)) * DEPTH, NOWHERE, pixel == NOWHERE);
}
fn right_start(matrix: u32, tap: u32) -> u32 { return tap * DEPTH * COLUMNS; }
)");
  const int64_t pixels = element_count(extents_of(node.output())) / columns;
  return add_product(std::move(shader),
                     {label, image, kernel, 1, pixels, sizes.end()[-2], columns});
}

// Returns code for the index of the operand's matrix that broadcasts to the result's `matrix`.
std::string matrix_code(Value operand, const Extents& batch) {
  Extents own = extents_of(operand);
  own.resize(own.size() - 2);
  const ops::Layout layout = ops::broadcast_layout(own, std::ssize(batch));
  std::string code = "0u";
  int64_t inner = 1;
  for (auto axis = std::ssize(batch) - 1; axis >= 0; inner *= batch[axis--])
    code += fmt::format(" + matrix / {}u % {}u * {}u", inner, batch[axis], layout.strides[axis]);
  return code;
}

}  // namespace

Value add_kernel(const ops::MatMul& op, Node& node, Epilogue epilogue) {
  const Value left = op.transpose_a ? transposed_matrices(node.inputs[0]) : node.inputs[0];
  const Value right = op.transpose_b ? transposed_matrices(node.inputs[1]) : node.inputs[1];
  Extents batch = extents_of(node.output());
  const int64_t rows = batch.end()[-2];
  const int64_t columns = batch.back();
  batch.resize(batch.size() - 2);
  Shader shader(std::move(epilogue), columns % 4 == 0);
  shader.define("TAPS", 1);
  shader.define("NOWHERE", -1);
  shader.declare(fmt::format(R"(
fn left_start(matrix: u32, row: u32, column: u32, tap: u32) -> u32 {{
  return (({}) * ROWS + row) * DEPTH;
}}
fn right_start(matrix: u32, tap: u32) -> u32 {{ return ({}) * DEPTH * COLUMNS; }}
)",
                             matrix_code(left, batch), matrix_code(right, batch)));
  return add_product(std::move(shader), {"MatMul", left, right, element_count(batch), rows,
                                         left.dim(-1).value(), columns});
}

Value add_kernel(const ops::Conv& op, Node& node, Epilogue epilogue) {
  const Value kernel = node.inputs[1];
  if (kernel.dim(-2) == 1 && kernel.dim(-1) == op.groups)
    return add_depthwise(op, node, std::move(epilogue));
  return add_convolution("Conv", op, node, kernel, std::move(epilogue));
}

// The convolution must have only one group.
Value add_kernel(const ops::ConvTranspose& op, Node& node, Epilogue epilogue) {
  return add_convolution("ConvTranspose", op.forward, node, transposed_matrices(node.inputs[1]),
                         std::move(epilogue));
}

}  // namespace trueshape::webgpu

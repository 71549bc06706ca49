// Kernels that reduce an axis. A team of threads from one workgroup shares each run of elements.
#include "core/base/integers.h"
#include "engine/webgpu/kernels.h"

namespace trueshape::webgpu {
namespace {

using Function = ops::Reduce::Function;

// This many threads keep all cores busy, so teams grow no further.
constexpr int64_t kEnoughThreads = 32768;

// Reduces the middle axis of a tensor that is seen as [outer, length, inner].
class WorkgroupReduction {
 public:
  WorkgroupReduction(Shader& shader, Value x, int64_t begin, int64_t end) : shader_(shader) {
    const Extents extents = extents_of(x);
    const int64_t length = element_count(std::span(extents).subspan(begin, end - begin));
    const int64_t strips = element_count(std::span(extents).subspan(end)) / shader.lanes();
    runs_ = element_count(extents) / length / shader.lanes();
    while (size_ < kGroupSize && 8 * size_ <= length && threads() < kEnoughThreads) size_ *= 2;
    shader.bind("elements", x);
    shader.define("LENGTH", length);
    shader.define("STRIPS", strips);
    shader.define("RUNS", runs_);
    shader.define("TEAM", size_);
    shader.define("TEAMS", kGroupSize / size_);
    shader.declare(R"(
var<workgroup> shares: array<T, TEAM * TEAMS>;
fn element(run: u32, i: u32) -> T {
  return elements[(run / STRIPS * LENGTH + i) * STRIPS + run % STRIPS];
}
)");
  }

  int64_t threads() const { return runs_ * size_; }

  // Spare teams repeat the last run, since all threads must reach the barriers.
  static constexpr std::string_view kStart = R"(
  let wanted = group * TEAMS + member % TEAMS;
  let run = min(wanted, RUNS - 1);
  let first = member / TEAMS;)";

  // Declares `name(run, member, given)` in the shader. It evaluates `term`, an expression in `x`
  // and `given`, for each element, and combines the results with `fold`, an expression in `a` and
  // `b`. Every thread of the team gets the result.
  void declare_fold(std::string_view name, std::string_view term, std::string_view fold) {
    const std::string share = fmt::format(R"(
  shares[member] = a;
  workgroupBarrier();
  a = shares[member % TEAMS];
  for (var i = 1u; i < TEAM; i++) {{
    let b = shares[i * TEAMS + member % TEAMS];
    a = {};
  }}
  workgroupBarrier();)",
                                          fold);
    shader_.declare(fmt::format(R"(
fn {0}(run: u32, member: u32, given: T) -> T {{
  var x = element(run, member / TEAMS);
  var a = {1};
  for (var i = member / TEAMS + TEAM; i < LENGTH; i += TEAM) {{
    x = element(run, i);
    let b = {1};
    a = {2};
  }}{3}
  return a;
}}
)",
                                name, term, fold, size_ > 1 ? share : ""));
  }

 private:
  Shader& shader_;
  int64_t runs_ = 0;
  int64_t size_ = 1;
};

// Booleans are 0 or 1, so kAll is a minimum and kAny is a maximum.
std::string_view fold_of(Function function) {
  switch (function) {
    case Function::kSum:
    case Function::kMean:
      return "a + b";
    case Function::kProduct:
      return "a * b";
    case Function::kMin:
    case Function::kAll:
      return "lesser(a, b)";
    case Function::kMax:
    case Function::kAny:
      break;
  }
  return "greater(a, b)";
}

}  // namespace

bool has_kernel(const ops::Reduce& op) {
  return !op.axes.empty() && op.axes.back() - op.axes.front() + 1 == std::ssize(op.axes);
}

Value add_kernel(const ops::Reduce& op, Node& node, Epilogue epilogue) {
  const Value x = node.inputs[0];
  const int64_t end = op.axes.back() + 1;
  Shader shader(std::move(epilogue), end < x.rank() && x.dim(-1).value() % 4 == 0);
  WorkgroupReduction teams(shader, x, op.axes.front(), end);
  teams.declare_fold("total", "x", fold_of(op.function));
  return std::move(shader).add(*node.graph, op.name(), teams.threads(),
                               fmt::format(R"({}
  let value = total(run, member, T()){};
  if (wanted == run && first == 0) {{ store(run * LANES, value); }})",
                                           WorkgroupReduction::kStart,
                                           op.function == Function::kMean ? " / f32(LENGTH)" : ""));
}

Value add_kernel(const ops::Softmax& op, Node& node, Epilogue epilogue) {
  const Value x = node.inputs[0];
  Shader shader(std::move(epilogue), false);
  WorkgroupReduction teams(shader, x, x.rank() - 1, x.rank());
  teams.declare_fold("largest", "x", "max(a, b)");
  teams.declare_fold("total", "exp(x - given)", "a + b");
  return std::move(shader).add(
      *node.graph, op.name(), teams.threads(),
      fmt::format(R"({}
  let shift = largest(run, member, T());
  let sum = total(run, member, shift);
  for (var i = first; i < LENGTH && wanted == run; i += TEAM) {{
    let x = element(run, i) - shift;
    store(run * LENGTH + i, {});
  }})",
                  WorkgroupReduction::kStart, op.logarithmic ? "x - log(sum)" : "exp(x) / sum"));
}

}  // namespace trueshape::webgpu

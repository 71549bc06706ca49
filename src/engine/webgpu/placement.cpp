#include "engine/webgpu/placement.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/base/integers.h"
#include "core/ir/rewrite.h"
#include "engine/cpu/loops.h"
#include "engine/passes/fusion/formulas.h"
#include "engine/passes/rewrites/windows.h"
#include "engine/webgpu/kernels.h"

namespace trueshape::webgpu {
namespace {

using passes::is_one_of;

// An index has to fit an i32, with room to spare for the threads that round a dispatch up.
constexpr int64_t kMostElements = int64_t{1} << 30;

// Within these limits, no position that a window reaches can overflow and wrap into the image.
bool can_slide(const ops::Windows& windows) {
  return windows.size() <= 3 && passes::is_modestly_padded(windows) &&
         std::ranges::all_of(windows, [](const ops::Window& one) { return one.stride <= 1 << 10; });
}

// Whether the node's constants are finite. A formula may write them into the shader, and WGSL has
// no literal for infinity or NaN.
bool has_finite_numbers(const Node& node) {
  if (const auto clamp = passes::as_clamp(node))
    return std::isfinite(clamp->low) || std::isfinite(clamp->high) || clamp->low < clamp->high;
  return is_one_of<ops::Select>(node) || std::ranges::all_of(node.inputs, [](Value input) {
           return is_literal(input) || !passes::constant_number(input);
         });
}

bool has_kernel(const Node& node) {
  if (const auto* conv = node.as<ops::Conv>()) return can_slide(conv->windows);
  if (const auto* pool = node.as<ops::Pool>()) return can_slide(pool->windows);
  if (const auto* reduce = node.as<ops::Reduce>()) return webgpu::has_kernel(*reduce);
  if (const auto* transposed = node.as<ops::ConvTranspose>())
    return transposed->forward.groups == 1 && can_slide(transposed->forward.windows);
  if (const auto* slice = node.as<ops::Slice>())
    return static_extents(slice->region.begin).has_value();
  if (const auto* pad = node.as<ops::Pad>()) return static_extents(pad->before).has_value();
  if (passes::fits_in_formula(node))
    return node.output_info[0].type.shape->size() <= cpu::kMaxRank && has_finite_numbers(node);
  return is_one_of<ops::MatMul, ops::Resize, ops::Softmax, ops::Transpose, ops::Broadcast,
                   ops::Concat, ops::Reshape>(node);
}

class Placer {
 public:
  explicit Placer(const Limits& limits) : limits_(limits) {}

  void place(Node& node) {
    const std::string_view reason = reason_to_stay_on_cpu(node);
    if (reason.empty()) {
      placement.on_gpu.insert(&node);
    } else if (!node.as<ops::Reshape>()) {
      explain(node, reason);
    }
    for (const Block& block : node.blocks)
      for_each_node(block, [&](Node& inner) { explain(inner, "it is inside a loop or a branch"); });
  }

  Placement placement;

 private:
  void explain(Node& node, std::string_view reason) {
    if (node.output_count() > 0 && node.output().is_constant()) return;
    placement.reasons.try_emplace(node.graph->origins()[node.origin].name, reason);
  }

  // Returns an empty text if the node should run on the GPU.
  std::string_view reason_to_stay_on_cpu(Node& node) const {
    constexpr std::string_view kNoKernel = "there is no GPU kernel for it";
    if (!passes::is_replaceable(node) || node.output_count() != 1) return kNoKernel;
    Values values = node.inputs;
    values.push_back(node.output());
    int64_t most = 0;
    for (const Value value : values) {
      if (value.dtype() != DType::kFloat32 && value.dtype() != DType::kBool)
        return "it works on other values than float32";
      const std::optional<Extents> extents = static_extents(value.shape());
      if (!extents) return "its shapes depend on the data";
      if (element_count(*extents) == 0) return "a tensor of it is empty";
      most = std::max(most, element_count(*extents));
    }
    if (!has_kernel(node)) return kNoKernel;
    if (most > std::min<int64_t>(limits_.buffer_bytes / sizeof(float), kMostElements))
      return "a tensor of it is larger than the device's buffers";

    const bool is_product = is_one_of<ops::MatMul, ops::Conv, ops::ConvTranspose>(node);
    const bool is_large = most >= limits_.fewest_elements && !is_one_of<ops::Reshape>(node);
    const bool follows = std::ranges::all_of(node.inputs, [&](Value input) {
      return input.is_constant() || placement.on_gpu.contains(&input.node());
    });
    return is_product || is_large || follows ? "" : "it is too small to be worth moving";
  }

  const Limits& limits_;
};

}  // namespace

Placement place(Graph& graph, const Limits& limits) {
  Placer placer(limits);
  for (Node* node : graph.main().nodes) placer.place(*node);
  return std::move(placer.placement);
}

void group_by_device(Graph& graph, const Placement& placement) {
  // Each node gets a turn. The CPU runs the even turns and the GPU the odd ones.
  std::unordered_map<const Node*, int> turns;
  int latest_on_cpu = 0;
  for (Node* node : graph.main().nodes) {
    const bool is_on_gpu = placement.on_gpu.contains(node);
    int turn = is_on_gpu ? 0 : latest_on_cpu;
    const auto wait_for = [&](const Values& values) {
      for (const Value value : values) {
        if (const auto found = turns.find(&value.node()); found != turns.end())
          turn = std::max(turn, found->second);
      }
    };
    const auto visit = [&](Node& user) {
      wait_for(user.inputs);
      for (const Block& block : user.blocks) wait_for(block.results);
    };
    visit(*node);
    for (const Block& block : node->blocks) for_each_node(block, visit);
    if (turn % 2 != static_cast<int>(is_on_gpu)) ++turn;
    // A constant is available from the start, wherever its node is in the block.
    if (node->output_count() > 0 && node->output().is_constant()) turn = 0;
    turns[node] = turn;
    if (!is_on_gpu) latest_on_cpu = std::max(latest_on_cpu, turn);
  }
  std::ranges::stable_sort(graph.main().nodes, {}, [&](const Node* node) { return turns[node]; });
}

}  // namespace trueshape::webgpu

#include "core/ops/array/gather.h"

#include "core/ops/array/source.h"
#include "engine/cpu/gather.h"
#include "engine/cpu/random.h"
#include "engine/passes/training/training.h"

namespace trueshape::passes {
namespace {

using cpu::Workspace;

// The indices are the call's second input.
cpu::GatherRows gather_rows_of(const ops::Gather& gather, const Tensor& table,
                               const Evaluation& call) {
  const Tensor& indices = call.input(1);
  const int64_t length = table.extent(gather.axis);
  const std::span widened(
      reinterpret_cast<int64_t*>(call.environment().scratch(indices.size() * sizeof(int64_t))),
      indices.size());
  if (const std::optional<int64_t> stray =
          cpu::widen_indices(indices.dtype(), indices.data(), length, widened)) {
    ops::require_index(*stray, length);
  }
  return {{extents_between(table, 0, gather.axis), length,
           extents_between(table, gather.axis + 1, table.rank())},
          extents_between(table, 0, gather.batch_rank),
          widened};
}

}  // namespace

std::optional<TunedOp> tune_gather_or_random(const Node& node) {
  if (node.output_info[0].type.dtype != DType::kFloat32) return std::nullopt;
  const auto* random = node.as<ops::Random>();
  if (random && random->distribution == ops::Random::Distribution::kUniform) {
    return TunedOp(random->name(), [](Evaluation& call, Workspace& workspace) {
      draw_uniform(workspace, (*call.environment().random)(), call.output().size(),
                   floats_out(call));
    });
  }
  const DType index_type = node.inputs.size() == 2 ? node.inputs[1].dtype() : DType::kUnknown;
  if (index_type != DType::kInt32 && index_type != DType::kInt64) return std::nullopt;
  if (const auto* gather = node.as<ops::Gather>()) {
    return TunedOp(gather->name(), [gather = *gather](Evaluation& call, Workspace& workspace) {
      gather_rows(workspace, gather_rows_of(gather, call.input(), call), floats_in(call),
                  floats_out(call));
    });
  }
  if (const auto* gradient = node.as<ops::GatherGradient>()) {
    return TunedOp(gradient->name(),
                   [gather = gradient->forward](Evaluation& call, Workspace& workspace) {
                     scatter_add_rows(workspace, gather_rows_of(gather, call.output(), call),
                                      floats_in(call), floats_out(call));
                   });
  }
  return std::nullopt;
}

}  // namespace trueshape::passes

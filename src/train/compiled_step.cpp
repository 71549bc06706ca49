#include "train/compiled_step.h"

#include "engine/passes/compile.h"
#include "train/ranks/ranks.h"
#include "trueshape/report.h"

namespace trueshape::train {
namespace {

Finding in_batch_of(int64_t size, Finding finding) {
  finding.message = fmt::format("in a batch of {}, {}", size, finding.message);
  if (finding.code == Code::kShapeMismatch || finding.code == Code::kLabelShape)
    finding.help = "if the model is built for one batch size, give a multiple of that many samples";
  return finding;
}

}  // namespace

CompiledStep::CompiledStep(StepGraph step, State& state, ThreadPool& threads)
    : series(std::move(step.series)),
      weights(std::move(step.forward.weights)),
      plan(compile(std::move(step.forward.program), threads)),
      frame(plan, state, threads) {
  // An unsupported metric from the file has no accumulator variable, and is left out.
  std::erase_if(series, [](const MetricSeries& each) { return each.key.empty(); });
}

std::optional<ops::BatchShard> share_of(int64_t batch_size) {
  return Ranks::world().count() > 1 ? std::optional(ops::BatchShard::of(batch_size)) : std::nullopt;
}

StepGraph build_valid_step(const Task& task, Pass pass, const Dataset& dataset, BatchSize size) {
  const std::optional<ops::BatchShard> share =
      size.samples ? share_of(*size.samples) : std::nullopt;
  const std::optional<int64_t> samples = share ? share->count : size.samples;
  StepShapes shapes = dataset.shapes_at(samples);
  shapes.share = share;
  shapes.odd_size = size.odd;
  StepGraph step = build_step(task, shapes, pass);
  for (const Fault& fault : step.graph().faults()) {
    if (verdict_of({&fault.finding, 1}) != Verdict::kOk)
      throw Error(samples ? in_batch_of(*samples, fault.finding) : fault.finding);
  }
  if (!step.loss) fail(Code::kUnknownRank, "the shapes that the loss gets cannot be derived");
  return step;
}

}  // namespace trueshape::train

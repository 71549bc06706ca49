#include "check/samples/batch_runs.h"

#include <numeric>

#include "check/samples/sample.h"
#include "check/samples/tensor_difference.h"
#include "convert/batch/batch_change.h"
#include "convert/batch/batch_size.h"
#include "core/base/fail.h"
#include "core/base/os.h"
#include "core/ir/rewrite.h"
#include "core/ops/array/source.h"
#include "core/ops/math/reduce.h"
#include "core/ops/nn/normalize.h"
#include "engine/passes/compile.h"
#include "engine/runtime/executable.h"
#include "trueshape/report.h"

namespace trueshape::checking {
namespace {

using converting::BatchLayout;
using converting::BatchSize;

// The tolerance is loose because another batch size may use other kernels, and half floats have
// only three digits.
constexpr double kBatchTolerance = 5e-3;
constexpr int64_t kFreeSizeInBatch = 32;

Options options_of(const BoundModel& bound_model, std::span<const ReportedShape> shapes) {
  const LowerOptions lowering = bound_model.options_at(shapes);
  Options options{
      .outputs = lowering.outputs, .signature = lowering.signature, .tags = lowering.tags};
  for (const Feed& feed : lowering.feeds) {
    if (feed.shape) options.shapes.push_back({feed.name, *feed.shape});
  }
  return options;
}

// Whether the node reduces over the batch or draws random numbers. A run with a batch of one cannot
// show whether samples affect one another, so the nodes are inspected instead.
bool pools_samples(const Node& node, const BatchSize& batch) {
  const auto* reduce = node.as<ops::Reduce>();
  const auto* normalize = node.as<ops::Normalize>();
  const ops::Axes axes = reduce ? reduce->axes : normalize ? normalize->axes : ops::Axes();
  return node.as<ops::Random>() != nullptr || std::ranges::any_of(axes, [&](int64_t axis) {
           return batch.is_in(node.inputs[0].dim(axis));
         });
}

class BatchRunner {
 public:
  // Which of the samples make up a batch, and what the model gives for it.
  struct Run {
    Extents samples;
    std::vector<Tensor> outputs;
  };

  BatchRunner(const BoundModel& bound_model, std::span<const InputAxis> axes, int64_t old_size,
              int64_t count, std::optional<int> threads)
      : bound_model_(bound_model),
        axes_(axes),
        data_(sample_data(
            BoundModel(bound_model.model(),
                       options_of(bound_model, converting::shapes_with_batch(bound_model.declared(),
                                                                             axes, count))),
            kFreeSizeInBatch)),
        free_(lower_free()),
        batch_(free_, axes, old_size),
        threads_(threads.value_or(os::usable_cores())) {}

  Run run(Extents samples) {
    std::vector<InputData> data = data_;
    for (const auto& [input, axis] : axes_)
      data[input].tensor = converting::pick_samples(data[input].tensor, {axis}, samples);
    Program program = bound_model_.lower_at(shapes_of(data));
    for (const Fault& fault : program.graph().faults()) {
      if (verdict_of({&fault.finding, 1}) != Verdict::kOk) throw Error(fault.finding);
    }
    State state;
    std::vector<Tensor> outputs =
        Executable(compile(std::move(program), threads_), state, threads_).run(tensors_of(data));
    for (Tensor& output : outputs) output = output.clone();  // the plan may own its elements
    return {std::move(samples), std::move(outputs)};
  }

  // The name of an output that differs for a sample that is in both runs.
  std::optional<std::string> output_that_differs(const Run& first, const Run& second) const {
    Extents in_first;
    Extents in_second;
    for (int64_t i = 0; i < std::ssize(first.samples); ++i) {
      const auto same = std::ranges::find(second.samples, first.samples[i]);
      if (same == second.samples.end()) continue;
      in_first.push_back(i);
      in_second.push_back(same - second.samples.begin());
    }
    for (size_t i = 0; i < first.outputs.size(); ++i) {
      const Port& output = free_.outputs()[i];
      const std::optional<BatchLayout> place = comparable_place(output.value);
      // A squeeze may have dropped a batch of one.
      if (!place || first.outputs[i].rank() != output.value.rank() ||
          second.outputs[i].rank() != output.value.rank())
        continue;
      if (relative_difference(pick_samples(first.outputs[i], *place, in_first),
                              pick_samples(second.outputs[i], *place, in_second)) > kBatchTolerance)
        return output.name;
    }
    return std::nullopt;
  }

  bool is_meant_to_mix(const Run& old) {
    if (old.samples.size() == 1) {
      bool pools = false;
      for_each_node(free_.graph().main(),
                    [&](const Node& node) { pools |= pools_samples(node, batch_); });
      return pools;
    }
    // Rerun with the samples moved and one of them replaced, to see whether the outputs change.
    Extents others = old.samples;
    std::ranges::rotate(others, others.begin() + 1);
    others.back() = others.front();
    return output_that_differs(run(std::move(others)), old).has_value();
  }

 private:
  Program lower_free() const {
    std::vector<ReportedShape> shapes = shapes_of(data_);
    for (const auto& [input, axis] : axes_) (*shapes[input])[axis] = converting::kBatchSymbol;
    return bound_model_.lower_at(shapes);
  }

  // The batch layout of an output that can be compared across batch sizes. Integers cannot, since
  // rounding may flip them. Nor can data-dependent sizes, which the other samples may change.
  std::optional<BatchLayout> comparable_place(Value output) const {
    const std::optional<BatchLayout> place = batch_.place_in(output);
    if (!place || !is_float(output.dtype())) return std::nullopt;
    Shape one_sample = output.shape();
    one_sample[place->axis] = floor_div(one_sample[place->axis], batch_.symbol());
    return static_extents(one_sample) ? place : std::nullopt;
  }

  const BoundModel& bound_model_;
  std::span<const InputAxis> axes_;
  std::vector<InputData> data_;
  Program free_;
  BatchSize batch_;
  ThreadPool threads_;
};

// The last `size` of `count` samples, backwards.
Extents last_samples(int64_t size, int64_t count) {
  Extents samples(size);
  std::iota(samples.rbegin(), samples.rend(), count - size);
  return samples;
}

}  // namespace

std::optional<Finding> compare_batch_sizes(const BoundModel& bound_model,
                                           std::span<const InputAxis> axes, int64_t old_size,
                                           const Extents& new_sizes, std::optional<int> threads) {
  const int64_t count = std::max(old_size, std::ranges::max(new_sizes));
  std::optional<BatchRunner> runner;
  std::optional<BatchRunner::Run> old;
  try {
    old = runner.emplace(bound_model, axes, old_size, count, threads)
              .run(last_samples(old_size, count));
  } catch (const Error&) {
    return std::nullopt;
  }
  for (const int64_t size : new_sizes) {
    if (size == old_size || size < 1) continue;
    Extents samples = last_samples(size, count);
    std::ranges::reverse(samples);
    try {
      const std::optional<std::string> output =
          runner->output_that_differs(runner->run(samples), *old);
      if (!output || runner->is_meant_to_mix(*old)) continue;
      return Finding{.code = Code::kOutputsDiffer,
                     .message = fmt::format("the batch size cannot be changed from {}: in a batch "
                                            "of {}, a sample gets another `{}`",
                                            old_size, size, *output),
                     .at = *output,
                     .cause = *output};
    } catch (const Error& error) {
      Finding finding = error.finding();
      finding.code = Code::kInputShape;
      finding.severity = Severity::kError;
      finding.message =
          fmt::format("the batch size cannot be changed from {}: in a batch of {}, {}", old_size,
                      size, finding.message);
      return finding;
    }
  }
  return std::nullopt;
}

}  // namespace trueshape::checking

#include "run/benchmark.h"

#include <chrono>

#include "check/analysis.h"
#include "check/samples/sample.h"
#include "core/base/os.h"
#include "engine/cpu/peak.h"
#include "engine/passes/compile.h"
#include "engine/runtime/frame.h"
#include "frontends/registry/read_model.h"

namespace trueshape {
namespace {

// The value given to each free size when there is no input data.
constexpr int64_t kFreeSize = 224;
// The warm-up runs, which also measure the time of each step.
constexpr int kProfiledRuns = 3;
constexpr double kDefaultTotalMs = 1000;
constexpr int64_t kFewestDefaultRuns = 5;

class Stopwatch {
 public:
  // The milliseconds since the last lap.
  double lap() {
    const Clock::time_point then = std::exchange(start_, Clock::now());
    return std::chrono::duration<double, std::milli>(start_ - then).count();
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
};

// Keeps each step's cost from the run where it was fastest, since that has the least noise.
void profile(const Plan& plan, Frame& frame, std::span<const Tensor> inputs, bool traces,
             Benchmark& result) {
  std::vector<StepCost> best(plan.steps.size());
  for (int run = 0; run < kProfiledRuns; ++run) {
    std::vector<StepCost> costs(plan.steps.size());
    result.trace.clear();
    double elapsed = 0;
    Stopwatch watch;
    const auto record = [&](const Step& step, const Evaluation& call) {
      const double ms = watch.lap();
      const size_t index = &step - plan.steps.data();
      costs[index].ms += ms;
      costs[index].flops += step.op->flops(call);
      if (traces) result.trace.push_back({index, std::exchange(elapsed, elapsed + ms), ms});
      watch.lap();
    };
    const StepObserver observer(record);
    frame.run(inputs, &observer);
    for (size_t i = 0; i < costs.size(); ++i) {
      if (best[i].ms == 0 || (costs[i].ms > 0 && costs[i].ms < best[i].ms)) best[i] = costs[i];
    }
  }
  std::vector<size_t> places(best.size());
  for (size_t i = 0; i < best.size(); ++i) {
    if (best[i].ms == 0) continue;
    places[i] = result.steps.size();
    result.steps.push_back({plan.program.graph().origins()[plan.steps[i].origin].name,
                            std::string(plan.steps[i].op->name()), best[i].ms, best[i].flops});
  }
  std::erase_if(result.trace, [](const StepCall& call) { return call.ms == 0; });
  for (StepCall& call : result.trace) call.step = places[call.step];
}

std::vector<double> time_runs(Frame& frame, std::span<const Tensor> inputs,
                              std::optional<int64_t> runs) {
  std::vector<double> times;
  double total = 0;
  while (std::ssize(times) < runs.value_or(kFewestDefaultRuns) ||
         (!runs && total < kDefaultTotalMs)) {
    Stopwatch watch;
    frame.run(inputs);
    total += times.emplace_back(watch.lap());
  }
  return times;
}

}  // namespace

Benchmark benchmark_file(const std::filesystem::path& model, const BenchmarkOptions& options,
                         std::span<const Data> inputs) {
  Stopwatch watch;
  const ModelFile file = read_model(model);
  Benchmark result{.load_ms = watch.lap()};
  try {
    const std::vector<checking::UserData> given = checking::read_data(inputs);
    const checking::BoundModel bound_model(file, options, given);
    const auto data = given.empty() ? sample_data(bound_model, kFreeSize) : bound_model.feed(given);
    auto [report, program] = analyse(bound_model, data);
    result.report = std::move(report);
    if (result.report.verdict() != Verdict::kOk) return result;

    ThreadPool threads(options.threads.value_or(os::usable_cores()));
    State state;
    const Plan plan = compile(std::move(*program), threads);
    Frame frame(plan, state, threads);
    const std::vector<Tensor> tensors = tensors_of(data);
    frame.run(tensors);
    result.first_result_ms = result.load_ms + watch.lap();
    profile(plan, frame, tensors, options.trace, result);
    result.run_ms = time_runs(frame, tensors, options.runs);
    cpu::Workspace workspace(threads);
    result.peak_flops = cpu::measure_peak_flops(workspace);
    result.threads = threads.size();
    result.peak_memory = os::peak_memory();
  } catch (const Error& error) {
    result.report = checking::report_failure(file, error);
  }
  return result;
}

}  // namespace trueshape

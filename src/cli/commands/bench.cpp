#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/options.h"
#include "cli/outputs.h"
#include "core/base/fail.h"
#include "core/base/output_file.h"
#include "report/report_json.h"
#include "report/summary_text.h"
#include "report/text.h"
#include "trueshape/benchmark.h"

namespace trueshape::cli {
namespace {

constexpr size_t kSlowestShown = 12;
constexpr double kBytesPerMb = 1 << 20;

double gflops(const StepCost& cost) { return cost.flops / cost.ms / 1e6; }

// Sums the steps of each kernel into one entry, whose name is the number of steps.
std::vector<StepCost> by_kernel(const std::vector<StepCost>& steps) {
  std::map<std::string, std::pair<StepCost, int64_t>> sums;
  for (const StepCost& step : steps) {
    auto& [sum, count] = sums[step.kernel];
    sum = {count_of(++count, "step"), step.kernel, sum.ms + step.ms, sum.flops + step.flops};
  }
  std::vector<StepCost> kernels;
  kernels.reserve(sums.size());
  for (const auto& [kernel, sum] : sums) kernels.push_back(sum.first);
  return kernels;
}

std::string describe_costs(std::vector<StepCost> costs, const char* heading, size_t shown,
                           double peak_gflops) {
  double total = 0;
  for (const StepCost& cost : costs) total += cost.ms;
  std::ranges::sort(costs, std::greater(), &StepCost::ms);
  costs.resize(std::min(costs.size(), shown));
  report::Table table("llrrrr");
  table.add({"kernel", heading, "ms", "share", "GFLOP/s", "of peak"});
  for (const StepCost& cost : costs) {
    table.add({cost.kernel, cost.name, fmt::format("{:.3f}", cost.ms),
               fmt::format("{:.1f}%", 100 * cost.ms / total),
               cost.flops > 0 ? fmt::format("{:.1f}", gflops(cost)) : "",
               cost.flops > 0 ? fmt::format("{:.0f}%", 100 * gflops(cost) / peak_gflops) : ""});
  }
  return table.render();
}

Json step_json(const StepCost& cost) {
  return Json::Object{
      {"name", cost.name}, {"kernel", cost.kernel}, {"ms", cost.ms}, {"gflops", gflops(cost)}};
}

// For chrome://tracing and Perfetto, which count in microseconds.
void write_trace(const std::filesystem::path& path, const Benchmark& result) {
  const auto event = [&](const StepCall& call) -> Json {
    const StepCost& step = result.steps[call.step];
    return Json::Object{
        {"name", step.name}, {"cat", step.kernel},        {"ph", "X"},           {"pid", 0},
        {"tid", 0},          {"ts", call.start_ms * 1e3}, {"dur", call.ms * 1e3}};
  };
  write_file(path,
             Json(Json::Object{{"traceEvents", report::json_array(result.trace, event)}}).dump());
}

bool is_trace(const Bytes& file) { return file.view().starts_with(R"({"traceEvents")"); }

int bench(const Arguments& arguments, Console& console) {
  const bool traces = arguments.has("--trace");
  const std::filesystem::path trace_path =
      result_path(arguments, "--trace", {"a trace", {".json"}, is_trace});
  const BenchmarkOptions options{model_options(arguments), threads_of(arguments),
                                 arguments.integer("--runs"), traces};
  Benchmark result = benchmark(arguments.operands[0], options, data_of(arguments));
  console.show(result.report);
  if (result.report.verdict() != Verdict::kOk) return console.finish(result.report);

  if (traces) write_trace(trace_path, result);

  const double peak_gflops = result.peak_flops / 1e9;
  std::vector<double>& times = result.run_ms;
  std::ranges::sort(times);
  const double median = times[times.size() / 2];
  const double peak_mb = result.peak_memory / kBytesPerMb;
  report::Table figures("lrl");
  figures.add({"load", fmt::format("{:.2f}", result.load_ms), "ms"});
  figures.add({"first result", fmt::format("{:.2f}", result.first_result_ms), "ms"});
  figures.add(
      {"steady", fmt::format("{:.3f}", median),
       fmt::format("ms (median of {} on {}; {:.3f} to {:.3f})", count_of(std::ssize(times), "run"),
                   count_of(result.threads, "thread"), times.front(), times.back())});
  figures.add({"peak memory", fmt::format("{:.1f}", peak_mb), "MB"});
  figures.add({"peak rate", fmt::format("{:.1f}", peak_gflops), "GFLOP/s"});
  console.print(
      fmt::format("{}\n{}\n{}\n{}", report::describe_interface(result.report), figures.render(),
                  describe_costs(by_kernel(result.steps), "used in", SIZE_MAX, peak_gflops),
                  describe_costs(result.steps, "slowest steps", kSlowestShown, peak_gflops)));
  const Json::Object extra = {
      {"threads", result.threads},
      {"load_ms", result.load_ms},
      {"first_result_ms", result.first_result_ms},
      {"runs", times.size()},
      {"median_ms", median},
      {"min_ms", times.front()},
      {"max_ms", times.back()},
      {"peak_memory_mb", peak_mb},
      {"peak_gflops", peak_gflops},
      {"steps", report::json_array(result.steps, step_json)},
  };
  return console.finish(result.report, extra);
}

}  // namespace

Command bench_command() {
  return {"bench",
          "Time a model: loading, the first result, steady runs and each step",
          {"MODEL"},
          with_model_options({
              kInput,
              {"--runs", "N", "how many timed runs (as many as take a second)"},
              {"--trace", "FILE", "write the steps of one run as a Chrome trace"},
              kForce,
              kScale,
              kThreads,
          }),
          bench,
          {"model.keras --threads 1 --runs 100"}};
}

}  // namespace trueshape::cli

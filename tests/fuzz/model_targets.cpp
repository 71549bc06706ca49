// The targets that take a whole model.
#include <fstream>

#include "check/analysis.h"
#include "check/samples/sample.h"
#include "engine/passes/compile.h"
#include "engine/runtime/frame.h"
#include "frontends/registry/read_model.h"
#include "fuzz/targets.h"
#include "support/scratch_folder.h"

namespace trueshape::fuzz {
namespace {

constexpr int64_t kFreeSize = 4;
// A valid loop may never end.
constexpr int kMostSteps = 1000;

ModelFile read_from_disk(const Bytes& input) {
  static const ScratchFolder folder;
  const std::filesystem::path path = folder / "input";
  // Overwriting a file would make some file systems wait for the disk.
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << input.view();
  return read_model(path);
}

void run(Program program, std::span<const Tensor> inputs) {
  ThreadPool threads(1);
  State state;
  const Plan plan = compile(std::move(program), threads);
  int steps = 0;
  const auto count = [&](const Step&, const Evaluation&) {
    if (++steps > kMostSteps) fail(Code::kBadFile, "it takes over {} steps", kMostSteps);
  };
  const StepObserver observer(count);
  Frame(plan, state, threads).run(inputs, &observer);
}

}  // namespace

void fuzz_formats(const Bytes& input) {
  const ModelFile model = read_from_disk(input);
  model.document->describe_graphs();
  const checking::BoundModel bound_model(model, {});
  for (const Variable& variable : bound_model.declared().graph().variables()) {
    if (variable.initial) variable.initial.read().clone();
  }
}

void fuzz_graph(const Bytes& input) {
  const ModelFile model = read_from_disk(input);
  const checking::BoundModel bound_model(model, {});
  if (analyse(bound_model).verdict() == Verdict::kError) return;
  const std::vector<checking::InputData> data = sample_data(bound_model, kFreeSize);
  auto [report, program] = analyse(bound_model, data);
  if (report.verdict() == Verdict::kOk) run(std::move(*program), tensors_of(data));
}

}  // namespace trueshape::fuzz

#include "trueshape/diff.h"

#include <deque>

#include "base/fail.h"
#include "base/os.h"
#include "diagnose/analysis.h"
#include "diagnose/diff/closeness.h"
#include "diagnose/diff/explanation.h"
#include "diagnose/diff/places.h"
#include "diagnose/sample.h"

namespace trueshape {
namespace {

using diagnose::Given;
using diagnose::Precision;
using diagnose::Recording;

constexpr double kTolerance = 1e-4;
// Half floats have three digits, and a deep model loses one of them without coming to harm.
constexpr double kHalfTolerance = 2e-2;
// Every inner tensor is kept, so made-up images are small.
constexpr int64_t kSmallFreeSize = 64;

int64_t count_free_sizes(const diagnose::Question& question) {
  int64_t count = 0;
  for (const Input& input : question.declared().inputs()) {
    if (input.value.is_opaque()) return std::numeric_limits<int64_t>::max();
    count += std::ranges::count(input.value.shape(), false, &Dim::is_constant);
  }
  return count;
}

// Runs each model on the same data: the user's, a recording's, or some that is made up.
class Runner {
 public:
  Runner(const DiffOptions& options, std::span<const Data> inputs)
      : options_(options),
        given_(diagnose::read_data(inputs)),
        threads_(options.threads.value_or(os::usable_cores())) {}

  // The report on the first model that was run.
  Report report;

  void take_inputs_from(const Recording& recording, const ModelFile& model) {
    if (!given_.empty()) return;
    const diagnose::Question question(model, options_);
    const NameIndex probes(recording.probes, &diagnose::Probe::name);
    for (const Input& input : question.declared().inputs()) {
      const std::optional<size_t> probe = probes.find(input);
      if (!probe) {
        blame(recording.file, Code::kInputCount,
              "{} does not hold the input `{}`; give it with --input", recording.file, input.name);
      }
      given_.push_back(
          {input.name, {.source = recording.file, .tensor = recording.probes[*probe].tensor}});
    }
  }

  // What suits the one with fewer free sizes is likelier to suit both.
  void make_up_inputs(std::initializer_list<const ModelFile*> models) {
    if (!given_.empty()) return;
    std::deque<diagnose::Question> questions;
    for (const ModelFile* model : models) questions.emplace_back(*model, options_);
    const auto& stricter = *std::ranges::min_element(questions, {}, count_free_sizes);
    const std::vector<diagnose::Fed> data = sample_data(stricter, kSmallFreeSize);
    for (size_t i = 0; i < data.size(); ++i) {
      const std::string& key = stricter.declared().inputs()[i].name;
      given_.push_back({"", {.name = key, .source = data[i].source, .tensor = data[i].tensor}});
    }
  }

  Recording run(const ModelFile& model, Precision precision = Precision::kFull) {
    const diagnose::Question question(model, options_, given_);
    const std::vector<diagnose::Fed> data = question.feed(given_);
    auto [checked, program] = analyse(question, data);
    if (checked.verdict() != Verdict::kOk) {
      for (Finding& finding : checked.findings) {
        finding.message = fmt::format("{}: {}", model.path.string(), finding.message);
      }
      throw Error(std::move(checked.findings));
    }
    if (report.outputs.empty()) report = std::move(checked);
    return record(model, std::move(*program), tensors_of(data), threads_, precision);
  }

 private:
  const DiffOptions& options_;
  std::vector<Given> given_;
  ThreadPool threads_;
};

Comparison conclude(const Recording& first, const Recording& second, double tolerance,
                    Report report) {
  const diagnose::Agreement agreement = compare(first, second, tolerance);
  if (agreement.tensors == 0 && agreement.outputs.empty() && !agreement.parting) {
    blame(second.file, Code::kOutputName, "{} and {} have no tensor's name in common", first.file,
          second.file);
  }
  Comparison comparison{std::move(report), agreement.tensors};
  for (const auto& [ours, theirs] : agreement.outputs) {
    comparison.largest_difference = std::max(
        comparison.largest_difference, diagnose::relative_difference(ours->tensor, theirs->tensor));
  }
  if (agreement.parting) {
    comparison.report.findings.push_back(explain_parting(first, second, agreement, tolerance));
    diagnose::settle(comparison.report.findings);
  }
  return comparison;
}

}  // namespace

Comparison diff(const std::filesystem::path& first, const std::filesystem::path& second,
                const DiffOptions& options, std::span<const Data> inputs) {
  std::array recordings = {diagnose::read_recording(first), diagnose::read_recording(second)};
  std::array<std::optional<ModelFile>, 2> models;
  if (!recordings[0]) models[0] = read_model(first);
  if (!recordings[1]) models[1] = read_model(second);
  Runner runner(options, inputs);
  if (models[0] && models[1]) runner.make_up_inputs({&*models[0], &*models[1]});
  for (const size_t side : {0, 1}) {
    if (!models[side]) continue;
    if (!models[1 - side]) runner.take_inputs_from(*recordings[1 - side], *models[side]);
    recordings[side] = runner.run(*models[side]);
  }
  // Only a model knows in which order its tensors are computed.
  if (!models[0] && models[1]) std::swap(recordings[0], recordings[1]);
  if (models[0] && models[1]) {
    std::ranges::move(find_changed_places(diagnose::Question(*models[0], options),
                                          diagnose::Question(*models[1], options)),
                      std::back_inserter(runner.report.findings));
    diagnose::settle(runner.report.findings);
  }
  return conclude(*recordings[0], *recordings[1], options.tolerance.value_or(kTolerance),
                  runner.report);
}

Comparison diff_half_precision(const std::filesystem::path& model, const DiffOptions& options,
                               std::span<const Data> inputs) {
  const ModelFile file = read_model(model);
  Runner runner(options, inputs);
  runner.make_up_inputs({&file});
  const Recording full = runner.run(file);
  Recording half = runner.run(file, Precision::kHalf);
  half.file = "itself in half floats";
  return conclude(full, half, options.tolerance.value_or(kHalfTolerance), runner.report);
}

}  // namespace trueshape

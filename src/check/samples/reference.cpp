#include "check/samples/reference.h"

#include <cmath>

#include "check/samples/recording.h"
#include "check/samples/tensor_difference.h"
#include "core/base/elements.h"
#include "core/base/fail.h"
#include "core/ir/name_index.h"
#include "core/ir/rewrite.h"
#include "core/ops/array/source.h"
#include "engine/passes/compile.h"
#include "engine/runtime/executable.h"
#include "frontends/keras/release.h"
#include "trueshape/report.h"

namespace trueshape::checking {
namespace {

// Folding and fusing reorder sums, which changes a deep network's outputs by about 1e-5. A
// conversion bug changes them far more.
constexpr double kConversionTolerance = 1e-3;
constexpr double kHalfConversionTolerance = 3e-2;

bool has_node(const Program& program, bool (*is_wanted)(const Node&)) {
  bool found = false;
  for_each_node(program.graph().main(), [&](const Node& node) { found |= is_wanted(node); });
  return found;
}

bool computes_in_halves(const Node& node) {
  return std::ranges::any_of(node.output_info, [](const ValueInfo& fact) {
    return !fact.is_constant &&
           (fact.type.dtype == DType::kFloat16 || fact.type.dtype == DType::kBFloat16);
  });
}

Program without_faults(Program program) {
  for (const Fault& fault : program.graph().faults()) {
    if (verdict_of({&fault.finding, 1}) != Verdict::kOk) throw Error(fault.finding);
  }
  return program;
}

// Runs one program on one sample after another.
class SeriesRunner {
 public:
  SeriesRunner(Program program, ThreadPool& threads)
      : executable_(compile(without_faults(std::move(program)), threads), state_, threads) {}

  std::vector<Tensor> run(std::span<const Tensor> inputs) {
    std::vector<Tensor> outputs = executable_.run(inputs);
    for (Tensor& output : outputs) output = output.clone();  // the plan may own its elements
    return outputs;
  }

 private:
  State state_;
  Executable executable_;
};

// The model to compare with the source, lowered at the shapes of one of the source's samples.
class ComparedModel {
 public:
  ComparedModel(const ModelFile& model, LowerOptions part, const Sample& sample) {
    if (part.feeds.empty()) {
      const Program declared = lower(model, part);
      for (const Input& input : declared.inputs()) part.feeds.push_back({input.name});
    }
    if (part.feeds.size() != sample.size()) {
      fail(Code::kInputCount, "it takes {}, not {}", count_of(std::ssize(part.feeds), "input"),
           sample.size());
    }
    const std::vector<ReportedShape> shapes = shapes_of(sample);
    for (size_t i = 0; i < sample.size(); ++i) part.feeds[i].shape = shapes[i];
    program = lower(model, part);
    const NameIndex feeds(part.feeds, &Feed::name);
    for (const Input& input : program->inputs()) {
      const std::optional<size_t> feed = feeds.find(input);
      if (!feed) fail(Code::kInputCount, "it also needs `{}`", input.name);
      inputs_.emplace_back(*feed, input.value.dtype());
    }
  }

  std::vector<Tensor> inputs_from(const Sample& sample) const {
    std::vector<Tensor> tensors;
    tensors.reserve(inputs_.size());
    for (const auto& [place, dtype] : inputs_) tensors.push_back(sample[place].tensor.cast(dtype));
    return tensors;
  }

  std::optional<Program> program;

 private:
  std::vector<std::pair<size_t, DType>> inputs_;
};

// The largest error of one output over a series. It is relative to the largest magnitude in the
// whole series, since a single value near zero would exaggerate rounding errors.
struct OutputError {
  void add(const Tensor& expected, const Tensor& found, size_t sample) {
    if (expected.extents() != found.extents() ||
        is_plain(expected.dtype()) != is_plain(found.dtype())) {
      note(HUGE_VAL, Difference::Kind::kShape, sample);
    } else if (!is_plain(expected.dtype()) || expected.dtype() == DType::kComplex64) {
      magnitude = 1;
      note(relative_difference(expected, found), Difference::Kind::kValues, sample);
    } else {
      for (int64_t i = 0; i < expected.size(); ++i)
        add(load<double>(expected, i), load<double>(found, i), sample);
    }
  }

  void add(double expected, double found, size_t sample) {
    if (std::isfinite(expected) && std::isfinite(found)) {
      magnitude = std::max({magnitude, std::abs(expected), std::abs(found)});
      note(std::abs(expected - found), Difference::Kind::kValues, sample);
    } else if (!std::isnan(expected) && expected != found) {
      note(HUGE_VAL,
           std::isfinite(expected) ? Difference::Kind::kNotFinite : Difference::Kind::kValues,
           sample);
    }
  }

  void note(double new_distance, Difference::Kind new_kind, size_t sample) {
    if (std::pair(new_distance, new_kind) <= std::pair(distance, kind)) return;
    distance = new_distance;
    kind = new_kind;
    worst_sample = sample;
  }

  double size() const {
    return distance == 0 || std::isinf(distance) ? distance : distance / magnitude;
  }

  double distance = 0;
  double magnitude = 0;
  Difference::Kind kind = Difference::Kind::kValues;
  size_t worst_sample = 0;
};

bool is_all_nan(const Tensor& tensor) {
  if (!is_float(tensor.dtype()) || tensor.size() == 0) return false;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (!std::isnan(load<double>(tensor, i))) return false;
  }
  return true;
}

}  // namespace

ReferenceOutputs::ReferenceOutputs(const BoundModel& bound_model, ThreadPool& threads,
                                   const Sample& given)
    : bound_model_(bound_model),
      threads_(threads),
      tolerance_(has_node(bound_model.declared(), computes_in_halves) ? kHalfConversionTolerance
                                                                      : kConversionTolerance) {
  try {
    for_each_series(bound_model, {}, [&](const SampleSeries& series) {
      add(series);
      return true;
    });
  } catch (const Error&) {
    if (given.empty()) throw;
  }
  if (!given.empty()) add({given});
  // Two correct models need not draw the same random numbers, so drop random runs if others exist.
  if (!std::ranges::all_of(runs_, &Run::is_random))
    std::erase_if(runs_, [](const Run& run) { return run.is_random; });
}

void ReferenceOutputs::add(const SampleSeries& series) {
  Program program = bound_model_.lower_at(shapes_of(series.front()));
  const bool may_draw =
      has_node(program, [](const Node& node) { return node.as<ops::Random>() != nullptr; });
  SeriesRunner runner(std::move(program), threads_);
  Run run{series};
  for (const Sample& sample : series) run.outputs.push_back(runner.run(tensors_of(sample)));
  const auto is_same = [](const Tensor& a, const Tensor& b) { return agree(a, b, 0); };
  run.is_random = may_draw && !std::ranges::equal(runner.run(tensors_of(series.front())),
                                                  run.outputs.front(), is_same);
  runs_.push_back(std::move(run));
}

Difference ReferenceOutputs::compare(const ModelFile& model, const LowerOptions& part) const {
  const std::vector<Port>& ports = bound_model_.declared().outputs();
  Difference largest;
  for (const Run& run : runs_) {
    ComparedModel counterpart(model, part, run.series.front());
    SeriesRunner runner(std::move(*counterpart.program), threads_);
    std::vector<OutputError> output_errors(ports.size());
    for (size_t sample = 0; sample < run.series.size(); ++sample) {
      const std::vector<Tensor> found = runner.run(counterpart.inputs_from(run.series[sample]));
      for (size_t i = 0; i < ports.size(); ++i) {
        if (i < found.size()) {
          output_errors[i].add(run.outputs[sample][i], found[i], sample);
        } else {
          output_errors[i].note(HUGE_VAL, Difference::Kind::kShape, sample);
        }
      }
    }
    for (size_t i = 0; i < ports.size(); ++i) {
      const OutputError& each = output_errors[i];
      if (std::pair(each.size(), each.kind) > std::pair(largest.size, largest.kind))
        largest = {each.size(), each.kind, ports[i].name, run.series[each.worst_sample]};
    }
  }
  return largest;
}

std::optional<Origin> ReferenceOutputs::first_layer_to_differ(const ModelFile& model,
                                                              LowerOptions part,
                                                              const Difference& difference) const {
  const Sample& sample = difference.sample;
  const Recording ours = record(bound_model_.model(), bound_model_.lower_at(shapes_of(sample)),
                                tensors_of(sample), threads_);
  ComparedModel counterpart(model, std::move(part), sample);
  const Recording theirs =
      record(model, std::move(*counterpart.program), counterpart.inputs_from(sample), threads_);
  for (const RecordedTensor& recorded : ours.tensors) {
    bool has_namesake = false;
    bool has_equal = false;  // a shared layer has several tensors of one name
    for (const RecordedTensor& other : theirs.tensors) {
      if (other.name != recorded.name || other.tensor.extents() != recorded.tensor.extents())
        continue;
      has_namesake = true;
      has_equal |= agree(recorded.tensor, other.tensor, tolerance_);
    }
    if (has_namesake && !has_equal) return Origin{recorded.name, recorded.op};
  }
  return std::nullopt;
}

std::optional<std::string> ReferenceOutputs::output_without_numbers() const {
  const std::vector<Port>& ports = bound_model_.declared().outputs();
  for (size_t i = 0; i < ports.size(); ++i) {
    const auto lacks_numbers = [&](const Run& run) {
      return std::ranges::all_of(run.outputs, [&](const auto& all) { return is_all_nan(all[i]); });
    };
    if (std::ranges::all_of(runs_, lacks_numbers)) return ports[i].name;
  }
  return std::nullopt;
}

ModelFile as_loaded_by_newest_keras(ModelFile model) {
  if (auto* document = model.as<keras::Document>();
      document && document->generation != keras::Generation::kTfjs) {
    document->keras_version = keras::Release(document->generation).version();
  }
  return model;
}

}  // namespace trueshape::checking

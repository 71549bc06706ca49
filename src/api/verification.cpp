#include "api/verification.h"

#include <limits>

#include "compile/compile.h"
#include "diagnose/diff/closeness.h"
#include "diagnose/sample.h"
#include "ir/rewrite.h"
#include "runtime/executable.h"
#include "trueshape/report.h"

namespace trueshape {
namespace {

// Enough for a window to slide and a loop to repeat, and still quick.
constexpr int64_t kSampleSize = 32;

// Folding and fusing reorder sums, which costs a deep network about 1e-5. A mistake costs far more.
constexpr double kConversionTolerance = 1e-3;
constexpr double kHalfConversionTolerance = 3e-2;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool computes_in_halves(const Program& program) {
  bool found = false;
  for_each_node(program.graph().main(), [&](const Node& node) {
    for (const Fact& fact : node.facts) {
      found |= !fact.is_constant &&
               (fact.type.dtype == DType::kFloat16 || fact.type.dtype == DType::kBFloat16);
    }
  });
  return found;
}

std::vector<Tensor> run_once(Program program, std::span<const Tensor> inputs, ThreadPool& threads) {
  for (const Fault& fault : program.graph().faults()) {
    if (verdict_of({&fault.finding, 1}) != Verdict::kOk) throw Error(fault.finding);
  }
  State state;
  std::vector<Tensor> outputs =
      Executable(compile(std::move(program), threads), state, threads).run(inputs);
  for (Tensor& output : outputs) output = output.clone();  // the plan may own its elements
  return outputs;
}

}  // namespace

Reference::Reference(const diagnose::Question& question, ThreadPool& threads) : threads_(threads) {
  const std::vector<diagnose::Fed> data = sample_data(question, kSampleSize);
  Program program = question.lower_at(shapes_of(data));
  for (const Port& output : program.outputs()) names_.push_back(output.name);
  tolerance_ = computes_in_halves(program) ? kHalfConversionTolerance : kConversionTolerance;
  inputs_ = tensors_of(data);
  outputs_ = run_once(std::move(program), inputs_, threads);
}

Reference::Difference Reference::compare(const ModelFile& model, LowerOptions part) const {
  if (part.feeds.empty()) {
    const Program declared = lower(model, part);
    for (const Input& input : declared.inputs()) part.feeds.push_back({input.name});
  }
  if (part.feeds.size() != inputs_.size()) return {kInfinity, names_.front()};
  for (size_t i = 0; i < inputs_.size(); ++i)
    part.feeds[i].shape = report(to_shape(inputs_[i].extents()));
  Program program = lower(model, part);

  const NameIndex feeds(part.feeds, &Feed::name);
  std::vector<Tensor> inputs;
  for (const Input& input : program.inputs()) {
    const std::optional<size_t> feed = feeds.find(input);
    if (!feed) return {kInfinity, names_.front()};
    inputs.push_back(inputs_[*feed].cast(input.value.dtype()));
  }
  const std::vector<Tensor> outputs = run_once(std::move(program), inputs, threads_);
  Difference largest{0, names_.front()};
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const double size =
        i < outputs.size() ? diagnose::relative_difference(outputs_[i], outputs[i]) : kInfinity;
    if (size > largest.size) largest = {size, names_[i]};
  }
  return largest;
}

}  // namespace trueshape

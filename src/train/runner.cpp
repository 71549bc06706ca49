#include "train/runner.h"

#include <numeric>
#include <set>

#include "core/base/elements.h"
#include "engine/passes/compile.h"
#include "train/ranks/ranks.h"
#include "trueshape/report.h"

namespace trueshape::train {
namespace {

// The check was made at another size, and a graph may be built for just one.
void require_sound(const Graph& graph, int64_t size) {
  for (const Fault& fault : graph.faults()) {
    if (verdict_of({&fault.finding, 1}) == Verdict::kOk) continue;
    Finding finding = fault.finding;
    finding.message = fmt::format("in a batch of {}, {}", size, finding.message);
    if (finding.code == Code::kShapeMismatch || finding.code == Code::kLabelShape) {
      finding.help =
          "if the model is built for one batch size, give a multiple of that many samples";
    }
    throw Error(std::move(finding));
  }
}

std::optional<ops::Share> share_of(int64_t batch_size) {
  return Ranks::world().count() > 1 ? std::optional(ops::Share::of(batch_size)) : std::nullopt;
}

// This rank's part of the step for a batch of this size.
StepGraph sound_step(const Task& task, Pass pass, const Dataset& dataset, int64_t size,
                     std::optional<int64_t> odd_size = {}) {
  const std::optional<ops::Share> share = share_of(size);
  if (share) size = share->count;
  StepShapes shapes = dataset.shapes_at(size);
  shapes.share = share;
  shapes.odd_size = odd_size;
  StepGraph step = build_step(task, shapes, pass);
  require_sound(step.graph(), size);
  if (!step.loss) fail(Code::kUnknownRank, "the shapes that the loss gets cannot be derived");
  return step;
}

}  // namespace

// All that one size of batch needs.
struct Runner::Sized {
  Sized(Plan compiled, Batch batch, State& state, ThreadPool& threads)
      : plan(std::move(compiled)), frame(plan, state, threads), batch(std::move(batch)) {}

  Plan plan;
  Frame frame;
  Batch batch;
  std::optional<ops::Share> share;
};

Runner::Runner(const Task& task, Pass pass, Split split, int64_t batch_size,
               std::optional<uint64_t> seed, ThreadPool& threads)
    : split_(split),
      batch_size_(std::min(batch_size, split.count)),
      seed_(seed),
      threads_(threads),
      order_(split.count) {
  const int64_t left_over = split.count % batch_size_;
  if (left_over > 0) last_ = prepare(task, pass, left_over);
  full_ = prepare(task, pass, batch_size_);
  std::iota(order_.begin(), order_.end(), split.first);
}

Runner::~Runner() = default;

std::unique_ptr<Runner::Sized> Runner::prepare(const Task& task, Pass pass, int64_t size) {
  StepGraph step = sound_step(task, pass, *split_.dataset, size,
                              size == batch_size_ ? std::nullopt : std::optional(size));
  const std::optional<ops::Share> share = share_of(size);
  if (share) size = share->count;
  series_ = std::move(step.series);
  std::erase_if(series_, [](const Series& series) { return series.key.empty(); });
  weights_ = std::move(step.forward.weights);
  auto sized = std::make_unique<Sized>(compile(std::move(step.forward.program), threads_),
                                       Batch(*split_.dataset, size), state_, threads_);
  sized->share = share;
  return sized;
}

Runner::Sized& Runner::sized_at(int64_t position) const {
  return last_ && position % steps() == steps() - 1 ? *last_ : *full_;
}

const Program& Runner::program_at(int64_t position) const {
  return sized_at(position).plan.program;
}

int64_t Runner::samples_after(int64_t position) const {
  return std::min((position % steps() + 1) * batch_size_, split_.count);
}

void Runner::run(int64_t position, const StepObserver* observer) {
  const int64_t epoch = position / steps();
  if (seed_ && std::exchange(ordered_epoch_, epoch) != epoch) {
    // An odd multiplier keeps the epochs of neighbouring seeds apart.
    shuffle_order(order_, *seed_ * 0x9E3779B97F4A7C15 + epoch);
    for (int64_t& sample : order_) sample += split_.first;
  }
  const int64_t begin = position % steps() * batch_size_;
  if (begin == 0) {
    for (const Series& series : series_) clear_elements(state_.variables.find(series.key)->second);
  }
  Sized& sized = sized_at(position);
  std::span samples = std::span(order_).subspan(begin, samples_after(position) - begin);
  if (sized.share) samples = samples.subspan(sized.share->first, sized.share->count);
  std::span<const Tensor> batch;
  Ranks::world().fail_together([&] { batch = sized.batch.gather(samples, threads_); });
  sized.frame.run(batch, observer);
}

std::string Runner::name_of_step(int64_t position) const {
  return fmt::format("step {} of epoch {}", position % steps() + 1, position / steps() + 1);
}

void Runner::pool_statistics() {
  if (!full_->share) return;
  const double part = full_->share->is_spare ? 0 : 1.0 * full_->share->count / batch_size_;
  for (const Weight& weight : weights_) {
    const Variable& variable = full_->plan.program.graph().variables()[weight.variable];
    if (weight.is_trained || !variable.changes || !is_float(variable.initial.dtype())) continue;
    Tensor& own = state_.variables[variable.key];
    Tensor mean = own.cast(DType::kFloat64).clone();
    for (double& number : mean.mutable_values<double>()) number *= part;
    Ranks::world().sum(mean);
    own = mean.cast(own.dtype());
  }
}

double Runner::loss() const { return series_.front().value(state_); }

Figures Runner::figures() const {
  Figures figures;
  for (const Series& series : series_) figures.push_back(series.figure(state_));
  return figures;
}

void require_steps(const Task& task, Pass pass, Split split, int64_t batch_size) {
  for (const int64_t size : std::set{std::min(batch_size, split.count), split.count % batch_size}) {
    if (size > 0) sound_step(task, pass, *split.dataset, size);
  }
}

Figures evaluate(const Task& task, Split split, int64_t batch_size, ThreadPool& threads,
                 const std::function<bool()>& should_stop) {
  Runner runner(task, Pass::kEvaluate, split, batch_size, std::nullopt, threads);
  for (int64_t position = 0; position < runner.steps(); ++position) {
    if (should_stop && should_stop()) return {};
    runner.run(position, nullptr);
  }
  return runner.figures();
}

}  // namespace trueshape::train

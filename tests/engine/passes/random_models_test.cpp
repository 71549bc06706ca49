// Random Keras models predict and train the same through compile() as op by op. TRUESHAPE_MODELS
// sets how many are tried, and TRUESHAPE_FIRST_MODEL the first seed.
#include <cmath>
#include <cstdlib>
#include <set>

#include <gmock/gmock.h>

#include "core/base/elements.h"
#include "core/base/fail.h"
#include "engine/cpu/simd_target.h"
#include "engine/passes/compile.h"
#include "engine/passes/random_models/draft.h"
#include "engine/passes/random_models/random_model.h"
#include "engine/runtime/frame.h"
#include "support/graphs.h"
#include "train/step.h"

namespace trueshape::random_models {
namespace {

using train::Pass;

// A prediction's outputs, or every variable after training: the weights, the statistics, the
// optimizer's state and the sum of the losses.
using Results = std::map<std::string, Tensor, std::less<>>;

double epsilon_of(DType dtype) {
  return dtype == DType::kBFloat16 ? 0x1p-7 : dtype == DType::kFloat16 ? 0x1p-10 : 0x1p-23;
}

// The largest difference, as a share of the largest expected value where that is more than 1.
double distance(const Tensor& actual, const Tensor& expected) {
  double largest = 1e-6;
  for (const double x : load_all<double>(expected)) {
    if (std::isfinite(x)) largest = std::max(largest, std::abs(x));
  }
  return relative_error(actual, expected) * std::min(largest, 1.0);
}

// Moves a step's results as another way of rounding might. Whole numbers are masks, ids and the
// like, which all ways get exactly.
void disturb(const Step& step, const Evaluation& call, Dice& dice) {
  if (step.op->storage() != Op::Storage::kAllocated) return;
  for (int output = 0; output < call.output_count(); ++output) {
    Tensor& tensor = call.output(output);
    for (int64_t i = 0; is_float(tensor.dtype()) && i < tensor.size(); ++i) {
      const auto x = load<double>(tensor, i);
      if (x == std::round(x)) continue;
      store(tensor, i, x * (1 + dice.between(-1, 1) * epsilon_of(tensor.dtype())));
    }
  }
}

// One model in one pass, on one SIMD target.
class Trial {
 public:
  Trial(const RandomModel& model, Pass pass, bool frees_batch, ThreadPool& threads)
      : model_(model),
        pass_(pass),
        frees_batch_(frees_batch),
        threads_(threads),
        reference_(compile_reference(lower())) {}

  // Returns false if the model is too touchy for the usual tolerance.
  bool expect_agreement(std::set<std::string>& steps_seen) const {
    const Plan plan = compile(lower(), threads_);
    for (const Step& step : plan.steps) {
      const bool is_tuned = step.op && step.op->purity() != Op::Purity::kPure;
      if (is_tuned) steps_seen.emplace(step.op->name());
    }
    const Results expected = run(reference_);
    const Results actual = run(plan);
    const double tolerance = std::max(2e-5, 4 * epsilon_of(model_.compute_dtype));
    std::optional<double> slack;
    for (const auto& [name, tensor] : expected) {
      const double error = distance(actual.at(name), tensor);
      if (error <= tolerance) continue;
      if (!slack) slack = 4 * spread_around(expected);
      EXPECT_LE(error, tolerance + *slack) << name << '\n' << model_.describe();
      if (error > tolerance + *slack) break;
    }
    return !slack;
  }

 private:
  ReportedShape shape_of(const Tensor& batch) const {
    ReportedShape shape = reported(to_shape(batch.extents()));
    if (frees_batch_) shape->front() = "batch";
    return shape;
  }

  Program lower() const {
    train::StepShapes shapes{.inputs = {.feeds = {{"x", shape_of(model_.input)}}}};
    for (const Tensor& labels : model_.labels) shapes.labels.push_back(shape_of(labels));
    Program program = pass_ == Pass::kTrain
                          ? build_step(model_.task, shapes, pass_).forward.program
                          : lower_forward(model_.task, shapes.inputs, pass_).program;
    for (const Fault& fault : program.graph().faults()) {
      if (fault.finding.severity == Severity::kError) throw Error(fault.finding);
    }
    return program;
  }

  Results run(const Plan& plan, std::optional<Dice> disturbance = std::nullopt) const {
    uint64_t draws = 0;
    const auto watch = [&](const Step& step, const Evaluation& call) {
      if (step.op->name() == "Random") {
        // The two plans have different generators.
        Tensor& drawn = call.output();
        convert_elements(random_tensor(drawn.dtype(), drawn.extents(), 0, 1, ++draws), drawn);
      } else if (disturbance) {
        disturb(step, call, *disturbance);
      }
    };
    const StepObserver observer(watch);
    State state;
    Frame frame(plan, state, threads_);
    std::vector<Tensor> inputs = {model_.input};
    Results results;
    if (pass_ == Pass::kTrain) {
      inputs.insert(inputs.end(), model_.labels.begin(), model_.labels.end());
      // The second step starts from what the first has written.
      for (int step = 0; step < 2; ++step) frame.run(inputs, &observer);
      return state.variables;
    }
    for (const Tensor& output : frame.run(inputs, &observer)) {
      results.emplace(fmt::format("output {}", results.size()), output);
    }
    return results;
  }

  // How far rounding alone can move the reference's results. That is far where a ReLU's input is
  // next to zero, or where two candidates for a maximum are next to equal.
  double spread_around(const Results& expected) const {
    constexpr uint64_t kRuns = 8;
    double spread = 0;
    for (uint64_t seed = 0; seed < kRuns; ++seed) {
      for (const auto& [name, tensor] : run(reference_, Dice(seed))) {
        spread = std::max(spread, distance(tensor, expected.at(name)));
      }
    }
    return spread;
  }

  const RandomModel& model_;
  Pass pass_;
  bool frees_batch_;
  ThreadPool& threads_;
  Plan reference_;
};

std::optional<uint64_t> setting(const char* variable) {
  const char* text = std::getenv(variable);
  return text ? std::optional(std::stoull(text)) : std::nullopt;
}

TEST(RandomModels, PredictAndTrainAsTheReferenceDoes) {
  constexpr uint64_t kUsualCount = 200;
  const std::optional<uint64_t> asked = setting("TRUESHAPE_MODELS");
  const uint64_t count = asked.value_or(kUsualCount);
  const uint64_t first = setting("TRUESHAPE_FIRST_MODEL").value_or(0);
  ThreadPool one_thread(1);
  ThreadPool three_threads(3);
  std::set<std::string> steps;
  uint64_t touchy = 0;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    // A crash leaves the seed on the screen.
    if (asked) fmt::print(stderr, "\rmodel {} ", seed);
    const RandomModel model = random_model(seed);
    Dice dice(~seed);
    const cpu::ScopedSimdTarget target(dice.among(cpu::supported_simd_targets()));
    ThreadPool& threads = dice.one_in(4) ? three_threads : one_thread;
    const bool frees_batch = dice.one_in(6);
    for (const Pass pass : {Pass::kEvaluate, Pass::kTrain}) {
      SCOPED_TRACE(
          fmt::format("model {} in {}", seed, pass == Pass::kTrain ? "training" : "inference"));
      try {
        if (!Trial(model, pass, frees_batch, threads).expect_agreement(steps)) ++touchy;
      } catch (const std::exception& error) {
        ADD_FAILURE() << error.what() << '\n' << model.describe();
        break;
      }
    }
  }
  if (asked)
    fmt::print("\n{} of {} comparisons needed more than the usual tolerance\n", touchy, 2 * count);
  EXPECT_LE(touchy, 1 + count / 50);
  if (count < kUsualCount) return;
  EXPECT_THAT(steps, testing::IsSupersetOf({"Attention",
                                            "BatchMoments",
                                            "BatchNorm",
                                            "BatchNormGradient",
                                            "BatchNormSums",
                                            "Bottleneck",
                                            "Cast",
                                            "Conv",
                                            "ConvDepthwise",
                                            "ConvTranspose",
                                            "Dense",
                                            "Depthwise",
                                            "DepthwiseConv",
                                            "DepthwiseFilterGradient",
                                            "DepthwiseTranspose",
                                            "Elementwise",
                                            "FilterGradient",
                                            "Gather",
                                            "GatherGradient",
                                            "LayerNorm",
                                            "LayerNormGradient",
                                            "MatMul",
                                            "PoolGradient",
                                            "Random",
                                            "Recurrence",
                                            "Resize",
                                            "ResizeGradient",
                                            "Softmax",
                                            "Update",
                                            "WinogradConv"}));
}

}  // namespace
}  // namespace trueshape::random_models

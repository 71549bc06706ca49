// A Predictor whose caller has a WebGPU device. Only the JavaScript package does, so it is private.
#pragma once

#include "engine/webgpu/placement.h"
#include "engine/webgpu/staged_run.h"
#include "run/planner.h"

namespace trueshape {

// It makes one prediction at a time: begin(), and then advance() for as long as that gives a turn.
class GpuPredictor {
 public:
  // The GPU is to do one stage of a run's timetable, and the run to accept what it downloads.
  struct Turn {
    gpu::StagedRun* run;
    int stage;
    int64_t plan;  // a number that no other plan of this process has
  };

  // One step of a plan.
  struct Placed {
    std::string name;
    std::string kernel;
    bool is_on_gpu;
    std::string_view reason;  // if it is not
  };

  // With no `limits`, everything stays on the CPU.
  GpuPredictor(Model model, Options options, std::optional<int> threads,
               std::optional<gpu::Limits> limits);

  // Gives up the prediction that was under way.
  void begin(std::span<const Data> inputs, std::optional<int64_t> batch_size);
  // `downloads` answers the last turn, if there was one.
  std::optional<Turn> advance(std::span<const Tensor> downloads);
  // Once there are no more turns.
  Prediction take_prediction() { return std::move(prediction_); }

  // Of the first batch that begin() was given.
  std::vector<Placed> steps() const;

 private:
  struct Kept {
    int64_t plan;
    gpu::StagedRun run;
  };

  Plan compile_plan(Program program, ThreadPool& threads);
  // Puts the job's run first among those that are kept, and starts it.
  void start(const Planner::Job& job);
  std::optional<Turn> run_to_next_turn(std::span<const Tensor> downloads);

  std::optional<gpu::Limits> limits_;
  gpu::Reasons reasons_;
  Model model_;
  Planner planner_;
  std::list<Kept> kept_;
  std::vector<Planner::Job> jobs_;
  std::vector<std::vector<Tensor>> results_;
  bool is_running_ = false;
  Prediction prediction_;
};

// The outputs that `inputs` would give, if their shapes do not depend on the data, and computing
// them twice would change nothing.
std::optional<std::vector<TensorInfo>> foresee(const Model& model, const Options& options,
                                               std::span<const Data> inputs);

}  // namespace trueshape

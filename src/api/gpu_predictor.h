// A Predictor whose caller has a WebGPU device. Only the JavaScript package does, so it is private.
#pragma once

#include "engine/webgpu/placement.h"
#include "engine/webgpu/staged_run.h"
#include "run/planner.h"

namespace trueshape {

// It makes one prediction at a time: begin(), and then advance() for as long as that gives a stage.
class GpuPredictor {
 public:
  // The GPU is to do one stage of a run's schedule, and the run to accept what it downloads.
  struct PendingStage {
    webgpu::StagedRun* run;
    int stage;
    int64_t plan;  // a number that no other plan of this process has
  };

  // One step of a plan.
  struct PlacedStep {
    std::string name;
    std::string kernel;
    bool is_on_gpu;
    std::string_view reason;  // if it is not
  };

  // With no `limits`, everything stays on the CPU.
  GpuPredictor(Model model, Options options, std::optional<int> threads,
               std::optional<webgpu::Limits> limits);

  // Gives up the prediction that was under way.
  void begin(std::span<const Data> inputs, std::optional<int64_t> batch_size);
  // `downloads` answers the last stage, if there was one.
  std::optional<PendingStage> advance(std::span<const Tensor> downloads);
  // Once there are no more stages.
  Prediction take_prediction() { return std::move(prediction_); }

  // Of the first batch that begin() was given.
  std::vector<PlacedStep> steps() const;

 private:
  struct CachedRun {
    int64_t plan;
    webgpu::StagedRun run;
  };

  Plan compile_plan(Program program, ThreadPool& threads);
  // Puts the job's run first among those that are kept, and starts it.
  void start(const Planner::Job& job);
  std::optional<PendingStage> run_to_next_stage(std::span<const Tensor> downloads);

  std::optional<webgpu::Limits> limits_;
  webgpu::CpuReasons reasons_;
  Model model_;
  Planner planner_;
  std::list<CachedRun> kept_;
  std::vector<Planner::Job> jobs_;
  std::vector<std::vector<Tensor>> results_;
  bool is_running_ = false;
  Prediction prediction_;
};

// The outputs that `inputs` would give, if their shapes do not depend on the data, and computing
// them twice would change nothing.
std::optional<std::vector<TensorInfo>> infer_outputs(const Model& model, const Options& options,
                                                     std::span<const Data> inputs);

}  // namespace trueshape

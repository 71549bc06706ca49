// A predictor for callers with a WebGPU device. It is private, since only the JavaScript package
// uses it.
#pragma once

#include "engine/webgpu/placement.h"
#include "engine/webgpu/staged_run.h"
#include "run/planner.h"

namespace trueshape {

// Makes one prediction at a time. Call begin(), and then advance() until it returns no stage.
class GpuPredictor {
 public:
  // One stage of a run's schedule, which the caller must submit to the GPU.
  struct PendingStage {
    webgpu::StagedRun* run;
    int stage;
    int64_t plan;  // identifies the plan uniquely within this process
  };

  // One step of a plan.
  struct PlacedStep {
    std::string name;
    std::string kernel;
    bool is_on_gpu;
    std::string_view reason;  // why the step stays on the CPU, if it does
  };

  // With no `limits`, everything stays on the CPU.
  GpuPredictor(Model model, Options options, std::optional<int> threads,
               std::optional<webgpu::Limits> limits);

  // Starts a prediction, and abandons any that was under way.
  void begin(std::span<const Data> inputs, std::optional<int64_t> batch_size);
  // Runs up to the next GPU stage. `downloads` holds the results of the previous stage, if any.
  std::optional<PendingStage> advance(std::span<const Tensor> downloads);
  // Call this once advance() has returned no stage.
  Prediction take_prediction() { return std::move(prediction_); }

  // The steps of the plan for the first batch that begin() was given.
  std::vector<PlacedStep> steps() const;

 private:
  struct CachedRun {
    int64_t plan;
    webgpu::StagedRun run;
  };

  Plan compile_plan(Program program, ThreadPool& threads);
  // Starts the job's run, and moves it to the front of the cache.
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

// The shapes and types of the outputs for `inputs`. It is empty if the check fails, if a shape
// depends on the data's values, or if the model keeps state between runs.
std::optional<std::vector<TensorInfo>> infer_outputs(const Model& model, const Options& options,
                                                     std::span<const Data> inputs);

}  // namespace trueshape

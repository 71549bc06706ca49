#pragma once

#include "api/weights.h"
#include "check/labels/batch_check.h"
#include "train/epoch_loop.h"
#include "train/stream_feed.h"

namespace trueshape {

// Checks batches as they come, and takes steps on them. Stepper wraps a Trainer without using its
// epoch loop, which the Python and JavaScript packages do use. One thread at a time may use it.
class Trainer {
 public:
  // What the epoch loop needs its caller to do next.
  struct NextPhase {
    train::Phase phase;
    int64_t epoch = 0;  // from 0
    Figures figures;    // of the latest epoch that has ended
  };

  // Only the seed and the threads of `fit` are used. Throws if the objective is unusable.
  Trainer(const Model& model, train::Pass pass, const Objective& objective, const FitOptions& fit,
          Options options);

  // Restarts with another objective. An epoch loop that is under way continues with it.
  void compile(const Model& model, const Objective& objective);

  // Goes on, with the optimizer's state, from an edited copy of model().
  void adopt(const EditedModel& edited);

  // The names of the figures that steps on such a batch give.
  std::vector<std::string> figure_names(const Samples& batch) const;
  // Runs the check that train_model or evaluate_model would run on these samples before starting.
  Report check(const Samples& samples, train::Pass pass, std::optional<int64_t> batch_size) const;
  // Takes a step. During an epoch's validation phase, `batch` is treated as a validation batch.
  Assessment step(const Samples& batch, const std::map<int64_t, double>& class_weights);

  // Ends any epoch loop, so that the figures of the next step cover only its own batch.
  void begin_batch();
  // Starts an epoch loop, replacing any earlier one. advance() moves it to its next phase.
  void begin_epochs(train::EpochRules rules);
  NextPhase advance(bool stop);

  train::StepDriver& driver() { return driver_; }
  // Throws if the last steps made the weights non-finite.
  Model model();
  // The same, but with the objective's loss and optimizer even before the first step.
  Model compiled_model();

 private:
  // Feeds and checks the batches of one driver.
  struct Stream {
    Stream(train::StepDriver& driver, const Options& options)
        : driver(driver), feed(driver, options) {}

    train::StepDriver& driver;
    train::StreamFeed feed;
    train::BatchCheck check;
  };

  void restart_with_moved_weights(const EditedModel& edited);

  Options options_;
  uint64_t seed_;
  std::map<int64_t, double> usual_class_weights_;
  train::StepDriver driver_;
  std::optional<train::EpochLoop> loop_;
  std::optional<Stream> stream_;
  std::optional<Stream> validation_;
};

}  // namespace trueshape

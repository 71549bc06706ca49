// The rules of an epoch: what is validated when, which epoch is the best, when the rate falls, when
// the training stops, and which weights it ends with.
//
// The loop never waits and never calls its caller, so a browser can drive it as well as a command:
//
//   while (loop.advance() != Phase::kFinished) {
//     if (loop.phase() == Phase::kEpochEnded) show(loop.history().back());
//     else for (const Batch& batch : batches_for(loop.phase())) loop.driver().step(batch);
//   }
#pragma once

#include "train/phase.h"
#include "train/step_driver.h"

namespace trueshape::train {

struct EpochRules {
  // The epochs from `initial_epoch` up to `epochs` are run. They count from 0, as in Keras.
  int64_t epochs = 1;
  int64_t initial_epoch = 0;
  bool validates = false;
  // These three are as in FitOptions.
  std::string monitor;
  std::optional<int64_t> early_stopping;
  std::optional<int64_t> reduce_on_plateau;
};

class EpochLoop {
 public:
  // The driver must outlive the loop. Throws if the rules do not suit the driver's task.
  EpochLoop(StepDriver& driver, EpochRules rules);

  // Ends the current phase and begins the next. Between epochs, `stop` ends the training as if the
  // epochs had run out. A Divergence from here or from a step ends the training too.
  Phase advance(bool stop = false);
  // Ends the training at once, with the weights of the latest step. An unfinished epoch is left out
  // of the history.
  void interrupt();

  Phase phase() const { return phase_; }
  // The driver that takes this phase's steps. A validation's driver lasts only for that phase.
  StepDriver& driver() const { return validator_ ? *validator_ : trainer_; }
  const std::vector<Figures>& history() const { return history_; }
  // Whether the epoch that has just ended is the best so far, and has weights that can be kept.
  bool is_best_epoch() const;
  // Why the training has finished.
  Training::End end() const { return end_; }

 private:
  // Counts the epochs since a score last fell by more than a margin.
  struct Patience {
    void observe(double score);

    double margin = 0;
    double best = std::numeric_limits<double>::infinity();
    int64_t waited = 0;
  };

  // Each returns the next phase.
  Phase begin_epoch(bool stop);
  Phase end_steps();
  Phase end_epoch();
  Phase finish(Training::End end);

  // Returns 1 if the monitored figure is better when it is lower, and -1 otherwise.
  double sign_of_monitor() const;
  void reduce_rate_on_plateau();

  StepDriver& trainer_;
  EpochRules rules_;
  Phase phase_ = Phase::kReady;
  std::unique_ptr<StepDriver> validator_;
  std::vector<Figures> history_;
  Patience since_best_;
  Patience plateau_;
  std::optional<StepDriver::Snapshot> best_;
  Training::End end_ = Training::End::kCompleted;
};

}  // namespace trueshape::train

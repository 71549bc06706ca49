#pragma once

#include "check/labels/batch_check.h"
#include "train/epoch_loop.h"
#include "train/stream_feed.h"

namespace trueshape {

// Checks batches as they come, and takes steps on them. A Stepper is one of these without epochs.
// The Python and JavaScript packages use the epochs too. One thread at a time may use it.
class Trainer {
 public:
  // What the loop of epochs wants of its caller next.
  struct NextPhase {
    train::Phase phase;
    int64_t epoch = 0;  // from 0
    Figures figures;    // of the latest epoch that has ended
  };

  // Of `fit`, only the seed and the threads count. Throws if the objective is unusable.
  Trainer(const Model& model, train::Pass pass, const Objective& objective, const FitOptions& fit,
          Options options);

  // Starts anew with another objective. Epochs that are under way go on with it.
  void compile(const Model& model, const Objective& objective);

  // What train_model or evaluate_model would say of all these samples before their first step.
  Report check(const Samples& samples, train::Pass pass, std::optional<int64_t> batch_size) const;
  // While an epoch is being validated, the batch is one of that validation.
  Assessment step(const Samples& batch, const std::map<int64_t, double>& class_weights);

  // Starts a loop of epochs in the place of any earlier one. advance() moves it on by a phase.
  void begin_epochs(train::EpochRules rules);
  NextPhase advance(bool stop);

  train::StepDriver& driver() { return driver_; }
  // Throws if the last steps have spoilt the weights.
  Model model();

 private:
  // The batches for one driver.
  struct Stream {
    Stream(train::StepDriver& driver, const Options& options)
        : driver(driver), feed(driver, options) {}

    train::StepDriver& driver;
    train::StreamFeed feed;
    train::BatchCheck check;
  };

  Options options_;
  std::map<int64_t, double> usual_class_weights_;
  train::StepDriver driver_;
  std::optional<train::EpochLoop> loop_;
  std::optional<Stream> stream_;
  std::optional<Stream> validation_;
};

}  // namespace trueshape

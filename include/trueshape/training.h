// Training and evaluating models, as Keras's `fit` and `evaluate` do.
#pragma once

#include <functional>
#include <map>

#include "trueshape/model.h"

namespace trueshape {

// Labelled data. An input may also be a folder of images with a subfolder for each class.
struct Samples {
  std::vector<Data> inputs;
  // One for each output that has a loss, named after it or in order.
  std::vector<Data> labels;
  // Weights of the samples: one array for all outputs, or one for each, as the labels.
  std::vector<Data> weights;
  // The name or number, from 1, of the column that holds the labels in a table given as input.
  std::string label_column;
};

// What is to be learnt, and how. Losses, optimizers and metrics are Keras's names or its JSON for
// them. What is left empty is as the model was compiled.
struct Objective {
  std::string loss;
  std::string optimizer;
  std::vector<std::string> metrics;
  std::optional<double> learning_rate;
  // Classes that are not listed have the weight 1.
  std::map<int64_t, double> class_weights;
  // Patterns, with * and ?, of the layers or a graph's weights that are to stay as they are.
  std::vector<std::string> frozen;
  // Replaces the last layer by a new one with this many units.
  std::optional<int64_t> classes;
};

// The loss or a metric, under Keras's name for it: "loss", "val_accuracy".
struct Figure {
  std::string name;
  double value = 0;
  // Of a metric that has a number for each class or threshold: those, of which `value` is the mean.
  std::vector<double> each = {};
};
using Figures = std::vector<Figure>;

// How far a training has come. Epochs and steps count from 1.
struct Progress {
  int64_t epoch = 0;
  int64_t step = 0;
  int64_t steps = 0;    // in each epoch
  int64_t samples = 0;  // in this epoch so far
  double loss = 0;      // their mean
};

struct FitOptions {
  int64_t epochs = 1;
  // By default the one that the model declares, and otherwise 32.
  std::optional<int64_t> batch_size;
  bool shuffle = true;
  // For shuffling and for dropout.
  uint64_t seed = 0;
  std::optional<int> threads;

  // Evaluated after each epoch: other samples, or this share of the samples, from their end.
  Samples validation;
  double validation_split = 0;

  // What makes an epoch the best so far: by default "val_loss", or "loss" without validation.
  std::string monitor;
  // Training ends after this many epochs without a best one. Then, or when the epochs run out, the
  // result is the best one's model.
  std::optional<int64_t> early_stopping;
  // After this many, the learning rate falls to a tenth.
  std::optional<int64_t> reduce_on_plateau;

  // Called with the check's report, before the first step.
  std::function<void(const Report&)> on_start;
  // Called next, with the model as it would be saved by now. It may throw an Error to refuse it.
  std::function<void(const Model&)> on_ready;
  // Training ends if it returns false.
  std::function<bool(const Progress&)> on_step;
  std::function<void(const Progress&, const Figures&)> on_epoch;
  // Called after each epoch that is the best so far.
  std::function<void(const Model&)> on_best;
  // Asked after each step, and between the batches of a validation. Training ends if it holds.
  std::function<bool()> should_stop;
};

struct Training {
  enum class End : uint8_t { kFailed, kCompleted, kStoppedEarly, kInterrupted, kNotFinite };

  Report report;
  End end = End::kFailed;
  // Of each finished epoch.
  std::vector<Figures> history;
  // With the last good weights, however the training ended, unless it failed before its first step.
  std::optional<Model> model;
};

struct Assessment {
  Report report;
  Figures figures;
};

// Model::check, carried on through the loss, the metrics and the gradients. `label_shapes` stand
// in for labels, and the inputs may be left out too.
Report check_training(const Model& model, const Samples& samples, const Objective& objective = {},
                      const Options& options = {}, std::span<const NamedShape> label_shapes = {});

// Checks first. What is wrong is in the report, and is not thrown.
Training train_model(const Model& model, const Samples& samples, const Objective& objective = {},
                     const FitOptions& fit = {}, const Options& options = {});

// The loss and the metrics, with the model in inference mode. Of `fit`, only the batch size and
// the threads count.
Assessment evaluate_model(const Model& model, const Samples& samples,
                          const Objective& objective = {}, const FitOptions& fit = {},
                          const Options& options = {});

// Trains or evaluates on batches as they come, for a caller that runs the loop itself. The batches
// may differ in shape. One thread at a time may use it.
class Stepper {
 public:
  enum class Purpose : uint8_t { kTrain, kEvaluate };

  // Of `fit`, only the seed and the threads count. Throws an Error if the objective is unusable.
  Stepper(const Model& model, Purpose purpose, const Objective& objective = {},
          const FitOptions& fit = {}, Options options = {});
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  ~Stepper();

  // What train_model or evaluate_model would say of all these samples before their first step.
  Report check(const Samples& samples, std::optional<int64_t> batch_size = {}) const;

  // Checks a batch that has a new shape, or labels beyond those so far, and takes a step if the
  // verdict is ok. The batch is of arrays in memory, which are not kept. The figures are over all
  // steps since `begin_epoch`. If the loss is not finite, the report says where that began, and the
  // model goes back to its last good weights.
  Assessment step(const Samples& batch, const std::map<int64_t, double>& class_weights = {});
  void begin_epoch();
  // Recurrent layers that are stateful start anew.
  void reset_states();
  // Sets each weight to its running average, if the optimizer keeps one, as the end of `fit` does.
  // If the last steps have spoilt the weights, it goes back as `step` does, and throws an Error.
  void finish();

  // Empty if the optimizer follows a schedule. Setting it then throws an Error.
  std::optional<double> learning_rate() const;
  void set_learning_rate(double rate);

  // With a copy of the weights and the optimizer's state as they are now. It throws as `finish`
  // does.
  Model model() const;

 private:
  class Engine;

  std::unique_ptr<Engine> engine_;
};

}  // namespace trueshape

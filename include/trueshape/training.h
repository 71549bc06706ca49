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
  // Sample weights: one array for all outputs, or one for each output, matched as the labels are.
  std::vector<Data> weights;
  // The label column of a table that is given as input, by name or by number counted from 1.
  std::string label_column;
};

// What to train and how. Losses, optimizers and metrics are given as Keras names or Keras JSON. An
// empty member keeps the setting that the model was compiled with.
struct Objective {
  std::string loss;
  std::string optimizer;
  std::vector<std::string> metrics;
  std::optional<double> learning_rate;
  // Classes that are not listed have the weight 1.
  std::map<int64_t, double> class_weights;
  // Glob patterns (* and ?) that name the layers, or a graph's weights, to exclude from training.
  std::vector<std::string> frozen;
  // Replaces the last layer by a new one with this many units.
  std::optional<int64_t> classes;
  // How much each output's loss counts, as JSON: a list of numbers, or an object by output name.
  std::string loss_weights = {};
};

// The loss or a metric, under Keras's name for it: "loss", "val_accuracy".
struct Figure {
  std::string name;
  double value = 0;
  // The values of a metric that has one for each class or threshold. `value` is then their mean.
  std::vector<double> each = {};
};
using Figures = std::vector<Figure>;

// The progress of a training run. Epochs and steps count from 1.
struct Progress {
  int64_t epoch = 0;
  int64_t step = 0;
  int64_t steps = 0;    // in each epoch
  int64_t samples = 0;  // in this epoch so far
  double loss = 0;      // the mean loss over those samples
};

struct FitOptions {
  int64_t epochs = 1;
  // By default, the batch size that the model declares, or else 32.
  std::optional<int64_t> batch_size;
  bool shuffle = true;
  // Seeds shuffling and dropout.
  uint64_t seed = 0;
  std::optional<int> threads;

  // The data to evaluate after each epoch: either `validation`, or the fraction `validation_split`
  // taken from the end of the training samples.
  Samples validation;
  double validation_split = 0;

  // The figure that picks the best epoch: by default "val_loss", or "loss" without validation.
  std::string monitor;
  // Stops training after this many epochs without improvement. When this is set, the result is the
  // best epoch's model, even if all the epochs ran.
  std::optional<int64_t> early_stopping;
  // Divides the learning rate by ten after this many epochs without improvement.
  std::optional<int64_t> reduce_on_plateau;

  // Called with the check's report, before the first step.
  std::function<void(const Report&)> on_start;
  // Called after on_start, with the model as it would be saved. It may throw an Error to cancel.
  std::function<void(const Model&)> on_ready;
  // Training ends if it returns false.
  std::function<bool(const Progress&)> on_step;
  std::function<void(const Progress&, const Figures&)> on_epoch;
  // Called after each epoch that is the best so far.
  std::function<void(const Model&)> on_best;
  // Called after each step and between validation batches. Training ends if it returns true.
  std::function<bool()> should_stop;
};

struct Training {
  enum class End : uint8_t { kFailed, kCompleted, kStoppedEarly, kInterrupted, kNotFinite };

  Report report;
  End end = End::kFailed;
  // The figures of each finished epoch.
  std::vector<Figures> history;
  // The model with its last good weights. Empty only if training failed before the first step.
  std::optional<Model> model;
};

struct Assessment {
  Report report;
  Figures figures;
};

// Like Model::check, but also checks the loss, the metrics and the gradients. `label_shapes` may
// stand in for the labels, and the inputs may be omitted too.
Report check_training(const Model& model, const Samples& samples, const Objective& objective = {},
                      const Options& options = {}, std::span<const NamedShape> label_shapes = {});

// Checks the model and the samples, then trains. Problems are reported, not thrown.
Training train_model(const Model& model, const Samples& samples, const Objective& objective = {},
                     const FitOptions& fit = {}, const Options& options = {});

// Computes the loss and the metrics in inference mode. Only the batch size and the threads of `fit`
// are used.
Assessment evaluate_model(const Model& model, const Samples& samples,
                          const Objective& objective = {}, const FitOptions& fit = {},
                          const Options& options = {});

// Trains or evaluates on batches as they come, for a caller that runs the loop itself. The batches
// may differ in shape. One thread at a time may use it.
class Stepper {
 public:
  enum class Purpose : uint8_t { kTrain, kEvaluate };

  // Only the seed and the threads of `fit` are used. Throws an Error if the objective is unusable.
  Stepper(const Model& model, Purpose purpose, const Objective& objective = {},
          const FitOptions& fit = {}, Options options = {});
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  ~Stepper();

  // Runs the check that train_model or evaluate_model would run on these samples before starting.
  Report check(const Samples& samples, std::optional<int64_t> batch_size = {}) const;

  // Takes a step on `batch`, which must hold arrays in memory. The arrays are not kept. A batch
  // with a new shape, or with labels outside the range seen so far, is checked first, and no step
  // is taken unless the verdict is ok. The figures cover all steps since `begin_epoch`. If the loss
  // is not finite, the report says where that began, and the model rolls back to its last good
  // weights.
  Assessment step(const Samples& batch, const std::map<int64_t, double>& class_weights = {});
  void begin_epoch();
  // Resets the states of stateful recurrent layers.
  void reset_states();
  // Sets each weight to its running average, if the optimizer keeps one, as the end of `fit` does.
  // If the last steps made the weights non-finite, it rolls back as `step` does, and throws an
  // Error.
  void finish();

  // Empty if the optimizer follows a schedule. Setting it then throws an Error.
  std::optional<double> learning_rate() const;
  void set_learning_rate(double rate);

  // The model with a copy of the current weights and optimizer state. It throws as `finish` does.
  Model model() const;

 private:
  class Engine;

  std::unique_ptr<Engine> engine_;
};

}  // namespace trueshape

// One step as one graph: the forward pass, the loss, the metrics, the gradients and the update.
// It has no results. The loss and the metrics add up in variables, so a run allocates nothing.
#pragma once

#include "engine/runtime/state.h"
#include "train/forward.h"
#include "train/label_layout.h"
#include "train/objective/metrics.h"

namespace trueshape::train {

// The graph's parameters are the model's inputs, then the labels, then the sample weights. The
// labels and the sample weights are float32.
struct StepShapes {
  LowerOptions inputs;
  std::vector<ReportedShape> labels;   // for each training target
  std::vector<ReportedShape> weights;  // for each training target, or none
  // Set if the shapes are those of one rank's part of the batch.
  std::optional<ops::BatchShard> share;
  // The number of samples in the whole batch, if the loop began with batches of another size.
  std::optional<int64_t> odd_size;
  LabelLayouts layouts;  // for each training target, or none
};

constexpr std::string_view kAccumulatorPrefix = "tally/";

// The loss or one metric, as it is accumulated over an epoch and reported in the history.
struct MetricSeries {
  // These two cover the epoch so far. value() allocates nothing.
  double value(const State& state) const;
  Figure figure(const State& state) const;

  std::string name;
  std::string key;  // of the float64 variable that holds its sums
  std::function<double(keras::Sums)> result;
  std::function<std::vector<double>(keras::Sums)> each;
  bool lower_is_better = true;
};

// One model output, its labels, and the loss that compares them.
struct LossTerm {
  keras::TrainingTarget target;
  keras::LabelledOutput pair;
  OriginId origin = 0;  // of its loss
  std::optional<keras::Spec> loss;
};

struct StepGraph {
  Graph& graph() const { return forward.program.graph(); }

  Forward forward;
  // How many of the graph's first faults come from the forward pass.
  size_t forward_faults = 0;
  std::vector<LossTerm> loss_terms;
  std::vector<MetricSeries> series;  // the loss first
  Value loss;                        // null after a fault
  // The trained weights that no gradient reaches, as positions in Forward::weights.
  std::vector<size_t> unreached;
};

// Builds the step. Errors are recorded as faults of the graph.
StepGraph build_step(const Task& task, const StepShapes& shapes, Pass pass);

}  // namespace trueshape::train

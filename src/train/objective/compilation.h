// The arguments of Keras's `model.compile`: the optimizer, the losses and the metrics.
#pragma once

#include "core/ir/program.h"
#include "frontends/keras/release.h"
#include "train/objective/optimizer.h"

namespace trueshape::keras {

// Each member is the JSON that a model file stores, or null.
struct Compilation {
  Release release{Generation::kKeras3};
  Json optimizer;
  Json loss;
  Json loss_weights;
  Json metrics;
  Json weighted_metrics;
};

// One output that has a loss, with that loss's weight and the output's metrics.
struct TrainingTarget {
  size_t output = 0;
  Json loss;
  double weight = 1;
  Json::Array metrics;
  Json::Array weighted_metrics;
};

Compilation read_compilation(const Document& document);

// Distributes the lists and dictionaries of losses, loss weights and metrics among the outputs.
std::vector<TrainingTarget> training_targets_of(const Compilation& compilation,
                                                std::span<const Port> outputs);

// The family of the optimizers in the version that wrote the document.
OptimizerFamily native_optimizer_family(const Document& document);

// Serialises a user's loss, or list or dictionary of losses, as the document would store it.
Json spell_loss(const Json& wanted, WeightKeys keys);

// Calls `visit` on each loss or metric in a list or dictionary of them.
void for_each_spec(const Json& nested, FunctionRef<void(const Spec&)> visit);

// Whether the document's own framework could load it with this loss and this optimizer.
bool can_store(const Document& document, const Compilation& compilation);
// Stores the loss and the optimizer in the document, which keeps its own metrics.
void store_compilation(Document& document, const Compilation& compilation);

}  // namespace trueshape::keras

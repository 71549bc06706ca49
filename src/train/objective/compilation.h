// What `model.compile` was told.
#pragma once

#include "core/ir/program.h"
#include "frontends/keras/release.h"
#include "train/objective/optimizer.h"

namespace trueshape::keras {

// Each part is as a file has it, or null.
struct Compilation {
  Release release{Generation::kKeras3};
  Json optimizer;
  Json loss;
  Json loss_weights;
  Json metrics;
  Json weighted_metrics;
};

// What is asked of one output that has a loss.
struct TrainingTarget {
  size_t output = 0;
  Json loss;
  double weight = 1;
  Json::Array metrics;
  Json::Array weighted_metrics;
};

Compilation read_compilation(const Document& document);

// Shares lists and dictionaries out among the outputs.
std::vector<TrainingTarget> training_targets_of(const Compilation& compilation,
                                                std::span<const Port> outputs);

// The family of the optimizers in the version that wrote the document.
OptimizerFamily native_optimizer_family(const Document& document);

// A user's loss, or list or dictionary of losses, as the document would have it.
Json spell_loss(const Json& wanted, WeightKeys keys);

// Calls `visit` on each loss or metric in a list or dictionary of them.
void for_each_spec(const Json& nested, FunctionRef<void(const Spec&)> visit);

// Whether the document's own framework could load it with this loss and this optimizer.
bool can_store(const Document& document, const Compilation& compilation);
// Stores those two. The document keeps its own metrics.
void store_compilation(Document& document, const Compilation& compilation);

}  // namespace trueshape::keras

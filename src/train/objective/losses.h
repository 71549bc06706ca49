// Keras's losses, as expansions into the core.
#pragma once

#include "train/objective/labelled_output.h"

namespace trueshape::keras {

struct LossRule {
  enum class Labels : uint8_t {
    kTargets,        // any numbers, shaped like the predictions
    kOneHot,         // a row of probabilities over the classes
    kYesOrNo,        // a probability for each prediction
    kClassNumbers,   // one for each row of predictions
    kClassSequence,  // a sequence of class numbers, not aligned with the steps
    kGroups,         // any whole number for each sample
  };

  std::string_view name;
  Labels labels = Labels::kTargets;
  Scores (*score)(const LabelledOutput& pair, const Settings& config) = nullptr;
  Trait availability = trait::and_tfjs(trait::since({}));

  bool exists_in(const Release& release) const { return release.has(availability); }
  // Matches the labels to the predictions as the rule needs, and scores each sample.
  Scores operator()(const LabelledOutput& pair, const Settings& config) const;
};

// Null if Keras has no such loss.
const LossRule* find_loss(const Spec& spec);

// Resolves "crossentropy" or "accuracy" to the binary, sparse or categorical kind, by the shapes.
Spec resolve_shorthand(const Spec& spec, const LabelledOutput& pair);

// The loss of a batch, as a scalar: masked, weighted and reduced.
Value batch_loss(const Spec& spec, const LabelledOutput& pair);

}  // namespace trueshape::keras

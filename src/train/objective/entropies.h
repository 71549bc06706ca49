// The losses that take predictions for probabilities, or for their logits.
#pragma once

#include "train/objective/comparison.h"

namespace trueshape::keras {

Scores binary_crossentropy(const Comparison& pair, const Settings& config);
Scores binary_focal_crossentropy(const Comparison& pair, const Settings& config);
Scores categorical_crossentropy(const Comparison& pair, const Settings& config);
Scores categorical_focal_crossentropy(const Comparison& pair, const Settings& config);
Scores sparse_categorical_crossentropy(const Comparison& pair, const Settings& config);
Scores sparse_focal_crossentropy(const Comparison& pair, const Settings& config);
Scores generalized_crossentropy(const Comparison& pair, const Settings& config);

// The function that has just made probabilities of some logits.
enum class Squashing : uint8_t { kNone, kSigmoid, kSoftmax };
Squashing squashing_of(Value predictions);

}  // namespace trueshape::keras

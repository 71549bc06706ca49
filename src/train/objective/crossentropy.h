// The cross-entropy losses, whose predictions are probabilities or logits.
#pragma once

#include "train/objective/labelled_output.h"

namespace trueshape::keras {

Scores binary_crossentropy(const LabelledOutput& pair, const Settings& config);
Scores binary_focal_crossentropy(const LabelledOutput& pair, const Settings& config);
Scores categorical_crossentropy(const LabelledOutput& pair, const Settings& config);
Scores categorical_focal_crossentropy(const LabelledOutput& pair, const Settings& config);
Scores sparse_categorical_crossentropy(const LabelledOutput& pair, const Settings& config);
Scores sparse_focal_crossentropy(const LabelledOutput& pair, const Settings& config);
Scores generalized_crossentropy(const LabelledOutput& pair, const Settings& config);

// The function, if any, that turned logits into the predictions as the model's last op.
enum class OutputActivation : uint8_t { kNone, kSigmoid, kSoftmax };
OutputActivation output_activation_of(Value predictions);

// The input of a layer's sigmoid or softmax activation, which Keras attaches to its result, or
// null.
Value remembered_logits(Value predictions);

}  // namespace trueshape::keras

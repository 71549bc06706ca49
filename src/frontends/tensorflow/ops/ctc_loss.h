#pragma once

#include "frontends/tensorflow/op_call.h"

namespace trueshape::tensorflow {

// Expands CTCLoss, which is behind Keras 2's `ctc_batch_cost`. The last class is the blank.
Values ctc_loss(const OpCall& call);

}  // namespace trueshape::tensorflow

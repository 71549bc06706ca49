// From a Keras document to the core graph.
#pragma once

#include <memory>

#include "core/ir/program.h"
#include "frontends/keras/architecture.h"

namespace trueshape::keras {

// A weight that the graph uses.
struct LoweredWeight {
  OwnedWeight owner;  // has its regulariser, its constraint and its places in the document
  VariableId variable = 0;
  // The value that the layers compute with. It is read once in the main block, in the stored dtype.
  Value value;
};

// An output of a layer that has an activity regulariser.
struct RegularizedOutput {
  Json regularizer;
  Value output;
};

struct Lowered {
  Program program;
  std::unique_ptr<const Architecture> architecture;
  // The mask of each of the program's outputs, or null for an output without one.
  Values output_masks;
  // In the order of `weights_within`, so the trainable ones are in the order of optimizer state.
  std::vector<LoweredWeight> weights;
  std::vector<RegularizedOutput> activities;
  // The tensors that `add_loss` was given. Each adds its mean to the loss.
  Values added_losses;
};

// What is wrong with a layer becomes a fault of the graph, and the other layers are still lowered.
// Outputs and feeds may name any layer: "dense", "block/dense" in a nested model, or "lstm:1".
Lowered lower(const Document& document, LowerOptions options);
// Like the above, but takes the document's architecture, in which the caller may have frozen
// layers.
Lowered lower(const Document& document, std::unique_ptr<const Architecture> architecture,
              LowerOptions options);

}  // namespace trueshape::keras

// What one step of a recurrent layer computes.
#pragma once

#include <functional>

#include "frontends/keras/layer_call.h"

namespace trueshape::keras {

// A cell that is ready for one sequence.
struct Cell {
  // What the input contributes to the gates, [steps, batch, ..., gates * units]. It does not depend
  // on the state, so it is computed for all steps at once.
  Value input_projection;
  Shape state_shape;
  int state_count = 1;
  // Computes the next states from one step of `input_projection` and the current states. The first
  // state is also the output.
  std::function<Values(Value input_projection, const Values& states)> step;
};

// 1, 2 or 3 for a convolutional cell, and 0 for any other.
int spatial_rank(const Layer& layer);

// `sequence` is [steps, batch, spatial axes..., features]. `call` is that of the cell itself.
Cell make_cell(const LayerCall& call, Value sequence);

// The cells that definitions choose from.
Cell simple_cell(const LayerCall& call, Value x);
Cell gru_cell(const LayerCall& call, Value x);
Cell lstm_cell(const LayerCall& call, Value x);
Cell conv_lstm_cell(const LayerCall& call, Value x);

}  // namespace trueshape::keras

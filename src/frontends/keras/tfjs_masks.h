// Models how TensorFlow.js passes masks to layers, which differs from Keras.
//
// All the layers of a run share one object of keyword arguments. A layer with a masked input stores
// the mask of its first input there, and nothing ever removes it. So a recurrent layer or a Softmax
// gets the mask that was stored last, whether or not its own input has a mask.
#pragma once

#include <set>

#include "core/base/function_ref.h"
#include "frontends/keras/layer_call.h"

namespace trueshape::keras {

class TfjsMasks {
 public:
  TfjsMasks(const Layer& model, bool training);

  // The calls in the order that TensorFlow.js makes them. It repeats a call for each further output
  // of that call that is used.
  std::vector<size_t> order_of(const Wiring& wiring);

  // Calls `expand` with the mask that TensorFlow.js would pass to the layer. Throws where
  // TensorFlow.js would fail.
  Operand apply(const Layer& layer, Arguments arguments,
                FunctionRef<Operand(const Arguments&)> expand);
  // Updates the shared mask as a repetition of `call` would.
  void repeat(const Call& call, const std::vector<std::optional<Operand>>& results);

 private:
  struct Keywords {
    bool exist = false;  // in a prediction, false until the first mask
    Value mask;
    // The mask is unusable here: it belongs outside the current TimeDistributed, or it was freed at
    // the end of a nested model.
    bool is_stray = false;
    bool has_states = false;
  };

  void share_mask_of(const std::vector<MaskedValue>& inputs);
  void hand_over(const Layer& layer, Arguments& arguments);
  Operand enter(const Layer& layer, FunctionRef<Operand()> expand);

  Keywords keywords_;
  std::set<const Layer*> repeated_;
  // Nested models that are the first layer of a Sequential, which treats their layers as its own.
  std::set<const Layer*> inlined_;
};

// Whether a layer within `model` makes a mask.
bool makes_masks(const Layer& model);

// Throws a finding that TensorFlow.js fails here because of a mask. `reason` is a clause such as
// "it cannot join them".
[[noreturn]] void fail_in_tfjs(std::string_view reason);

}  // namespace trueshape::keras

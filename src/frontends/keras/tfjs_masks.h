// How the layers of TensorFlow.js come by their masks, which is not how those of Keras do.
//
// All the layers of a run share one object of keywords. A layer with a masked input puts the mask
// of its first input there, and nothing ever takes it out. So a recurrent layer or a Softmax gets
// the mask that was last put there, whether or not its own input has one.
#pragma once

#include <set>

#include "core/base/function_ref.h"
#include "frontends/keras/layer_call.h"

namespace trueshape::keras {

class TfjsMasks {
 public:
  TfjsMasks(const Layer& model, bool training);

  // The calls in the order that TensorFlow.js makes them. It makes one again for each further
  // output of it that is used.
  std::vector<size_t> order_of(const Wiring& wiring);

  // Has `expand` call the layer with the mask that TensorFlow.js would hand it. Throws where that
  // would fail.
  Operand apply(const Layer& layer, Arguments arguments,
                FunctionRef<Operand(const Arguments&)> expand);
  // What a call leaves behind when it is made again.
  void repeat(const Call& call, const std::vector<std::optional<Operand>>& results);

 private:
  struct Keywords {
    bool exist = false;  // in a prediction, only from the first mask on
    Value mask;
    // The mask is of the steps that TimeDistributed goes through, or was freed with a nested model.
    bool is_stray = false;
    bool has_states = false;
  };

  void share_mask_of(const std::vector<MaskedValue>& inputs);
  void hand_over(const Layer& layer, Arguments& arguments);
  Operand enter(const Layer& layer, FunctionRef<Operand()> expand);

  Keywords keywords_;
  std::set<const Layer*> repeated_;
  // A Sequential takes the layers of a model that it begins with for its own.
  std::set<const Layer*> inlined_;
};

// Whether a layer within `model` makes a mask.
bool makes_masks(const Layer& model);

// Throws that TensorFlow.js fails over a mask here. `reason` is such as "it cannot join them".
[[noreturn]] void fail_in_tfjs(std::string_view reason);

}  // namespace trueshape::keras

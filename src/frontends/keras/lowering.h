// The state that all the layers of one model share while they are lowered.
#pragma once

#include <unordered_map>

#include "frontends/keras/layer_call.h"
#include "frontends/keras/lower.h"
#include "frontends/keras/tfjs_masks.h"

namespace trueshape::keras {

constexpr const char* kLostMaskHelp =
    "padded steps count in the later layers and in the loss; give those layers `mask=` yourself";

class Lowering {
 public:
  Lowering(const Document& document, Lowered& lowered);

  const Document& document() const { return document_; }
  const Release& release() const { return release_; }
  Lowered& lowered() const { return lowered_; }
  Graph& graph() const { return lowered_.program.graph(); }

  // Expands one call of a layer or nested model. After a fault, the result is one opaque tensor.
  Operand invoke(const Layer& layer, const Arguments& arguments);

  // run() makes the `needed` calls of `wiring` and stores each result in `results`. The caller
  // fills in the results of the inputs. Any result that is already there is kept.
  using Results = std::vector<std::optional<Operand>>;
  void run(const Wiring& wiring, const std::vector<bool>& needed, Mode mode, Results& results);
  // Null if the layer has not been called.
  const Operand* first_result(const Layer& layer) const;

  // The variable of a weight, made on first use. Zeros of `shape` stand in for an optional one.
  LoweredWeight& variable(OwnedWeight owner, const Shape& shape);
  LoweredWeight& variable(const Weight& weight) { return variables_.at(&weight); }
  // Records a finding about the layer that is being expanded, unless it is already recorded.
  void warn(Finding finding) const;

  // No layer that is called from now on sees a mask on this tensor.
  void erase_mask(Value tensor) { unmasked_.push_back(tensor); }

  // The later calls of the model that is being run have this mode, unless they state their own.
  // A traced layer does this where it is subject to trait::kLeaksCallsTraining.
  void leave_mode(bool training) { left_mode_ = training; }

  // While this object exists, layers are called within a branch or a loop if `is_inside` is set.
  class InBlock {
   public:
    InBlock(Lowering& lowering, bool is_inside)
        : lowering_(lowering), was_inside_(lowering.is_in_block_) {
      lowering.is_in_block_ |= is_inside;
    }
    InBlock(const InBlock&) = delete;
    InBlock& operator=(const InBlock&) = delete;
    ~InBlock() { lowering_.is_in_block_ = was_inside_; }

   private:
    Lowering& lowering_;
    bool was_inside_;
  };
  bool is_in_block() const { return is_in_block_; }

  // Fills in Lowered::weights.
  void finish();

 private:
  Operand expand_layer(const Layer& layer, const Arguments& arguments);
  Operand expand_model(const Layer& model, const Arguments& arguments);
  std::vector<size_t> order_of(const Wiring& wiring);
  // What a call is given for `sources`, without the masks that have been erased.
  Operand given(const Call& call, const Nested<Source>& sources, const Results& results) const;
  void require_weights(const Layer& layer) const;
  std::string unique_key(OwnedWeight owner);

  const Document& document_;
  Release release_;
  Modes modes_;
  Lowered& lowered_;
  std::unordered_map<const Weight*, LoweredWeight> variables_;
  std::unordered_map<std::string, int> key_uses_;
  std::unordered_map<const Layer*, Operand> first_results_;
  std::vector<std::string_view> scopes_;  // the names of the layers that are being expanded
  bool depends_on_order_;                 // whether one call can change what a later one is given
  bool is_in_block_ = false;
  std::optional<bool> left_mode_;
  Values unmasked_;
  int64_t calls_ = 0;
  std::optional<TfjsMasks> tfjs_masks_;  // if the model is one of TensorFlow.js and has masks
};

// Looks up the tensors that `sources` refer to in `results`.
Operand gather(const Nested<Source>& sources, const Lowering::Results& results);

}  // namespace trueshape::keras

// What a layer's expansion is given, and what it returns.
#pragma once

#include "core/ir/graph.h"
#include "frontends/keras/architecture.h"
#include "frontends/keras/modes.h"
#include "frontends/keras/settings.h"

namespace trueshape::keras {

class Lowering;

// A tensor between layers.
struct MaskedValue {
  Value value;
  Value mask;  // booleans that say which steps count, or null if all do
};

using Operand = Nested<MaskedValue>;

struct Arguments {
  std::vector<Operand> positional;
  Operand keywords;
  Mode mode;
};

// Lets an expansion return a Value, a MaskedValue, a list of MaskedValues or any Operand.
struct Result : Operand {
  Result(Value value) : Operand{MaskedValue{value}} {}
  Result(MaskedValue masked_value) : Operand{masked_value} {}
  Result(const std::vector<MaskedValue>& masked_values);
  Result(Operand operand) : Operand(std::move(operand)) {}
};

// One call of one layer.
class LayerCall {
 public:
  LayerCall(Lowering& lowering, const Layer& layer, const Arguments& arguments,
            Settings::Keys& asked);

  const Layer& layer() const { return *layer_; }
  const Document& document() const;
  const Release& release() const;
  Generation generation() const { return document().generation; }
  bool is_keras3() const { return generation() == Generation::kKeras3; }
  Graph& graph() const;
  // Ask only where it makes a difference: it warns if the mode is not the intended one.
  bool training() const;
  // What the layer computes in, which under mixed precision is not what its weights are stored in.
  DType dtype() const;

  // --- Arguments. ---

  const Arguments& arguments() const { return *arguments_; }
  // As in Python: by position, or else by keyword. None if it was not given.
  const Operand& argument(size_t position, std::string_view keyword) const;
  const Operand& keyword(std::string_view name) const { return arguments_->keywords[name]; }
  // The tensors of the first argument. As in Keras, floats are cast to dtype().
  std::vector<MaskedValue> inputs() const;
  // The first argument, which must be one tensor.
  Value input() const;
  // The same, in its own dtype.
  Value raw_input() const;
  // The same, cast to dtype() even if it holds integers.
  Value float_input() const;
  // The `mask` keyword, or else the mask of the first tensor. Null if there is neither.
  Value mask() const;

  // What a recurrent layer or TimeDistributed hands on of a mask over its steps.
  Value mask_after_steps(Value mask) const;
  // Takes the mask off an input, for all the layers that read it after this one.
  void erase_mask(Value tensor) const;

  // --- Weights. Their names are those that its definition gives. ---

  bool has_weight(std::string_view name) const;
  // Cast to dtype(), or to `dtype`. It may be asked for inside a loop. Where a size that stems from
  // the model's inputs differs from the stored one, the conflict is theirs and not the weight's.
  Value weight(std::string_view name, const Shape& shape, DType dtype = DType::kUnknown) const;
  // Null if the layer is configured not to have it.
  Value optional_weight(std::string_view name, const Shape& shape,
                        DType dtype = DType::kUnknown) const;
  // The weight, plus the product of its LoRA factors if it has any.
  Value adapted_weight(std::string_view name, const Shape& shape) const;
  const Extents& stored_shape(std::string_view name) const;
  // For a weight that is really a setting.
  Tensor read_weight(std::string_view name) const;
  // Overwrites a weight that was asked for, such as a moving mean.
  void update(std::string_view name, Value value) const;

  // --- Sublayers. ---

  const Layer& sublayer(std::string_view role, size_t index = 0) const;
  // The same call as seen by a sublayer, for its settings and weights.
  LayerCall part(const Layer& sublayer) const;
  LayerCall part(std::string_view role) const { return part(sublayer(role)); }
  // Calls another layer, which answers for its own faults: after one, the result is opaque.
  Operand invoke(const Layer& layer, std::vector<Operand> positional, Operand keywords = {}) const;

  // --- Results. ---

  // Applies the activation under `key`: a name, or a layer.
  Value activate(Value x, std::string_view key = "activation") const;
  void regularize(Value output, Json regularizer) const;
  void add_loss(Value loss) const;

  Settings config;

 private:
  const Weight& find_weight(std::string_view name) const;

  Lowering* lowering_;
  const Layer* layer_;
  const Arguments* arguments_;
  Settings::Keys* asked_;
};

// For what a SavedModel would spell out, and the file does not.
[[noreturn]] void fail_unsupported(std::string message);

}  // namespace trueshape::keras

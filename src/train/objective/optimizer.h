// A Keras optimizer as its configuration describes it, and the state that it keeps.
#pragma once

#include <map>

#include "frontends/keras/document.h"
#include "train/objective/update_rules.h"

namespace trueshape::keras {

// The keys of an optimizer's variables.
constexpr std::string_view kIterationsKey = "optimizer/iterations";
constexpr std::string_view kRateKey = "optimizer/learning_rate";
constexpr std::string_view kProductKey = "optimizer/product";
constexpr std::string_view kLossScaleKey = "optimizer/loss_scale";
constexpr std::string_view kGoodStepsKey = "optimizer/good_steps";
// Where a .keras file repeats the state of an optimizer that is inside one that scales the loss.
constexpr std::string_view kInnerStatePath = "optimizer/inner_optimizer/";
std::string slot_key(std::string_view slot, std::string_view weight);

// The slots of weight averaging and of gradient accumulation.
constexpr std::string_view kAverageSlot = "average";
constexpr std::string_view kAccumulatorSlot = "gradient_accumulator";

using OptimizerState = std::map<std::string, StoredTensor, std::less<>>;

struct LossScaling {
  double initial = 1;
  int64_t growth_steps = 0;  // the scale doubles after this many steps without an overflow

  bool is_dynamic() const { return growth_steps > 0; }
};

class Optimizer {
 public:
  // Throws `unsupported-op` if the optimizer is not one of Keras's own.
  Optimizer(const Json& description, Generation generation);

  const UpdateRule& rule() const { return *rule_; }
  OptimizerFamily family() const { return family_; }
  // The settings under Keras's names, even for an optimizer of TensorFlow.js.
  Settings config() const { return spec_.config(); }

  // A number, or a schedule.
  const Json& rate() const { return rate_; }
  bool has_schedule() const { return is_description(rate_); }
  const LossScaling& loss_scaling() const { return loss_scaling_; }
  bool averages_weights() const { return config().flag("use_ema"); }
  int64_t accumulation_steps() const { return config().size("gradient_accumulation_steps", 1); }

  // The slots that the optimizer keeps for each weight, in the order that files store them.
  SlotGroups slots() const;
  // Empty if this weight has no such slot. `weight` is a name that is unique in the model.
  std::optional<Extents> slot_extents(const SlotRule& slot, std::string_view weight,
                                      Extents extents) const;
  bool suits_muon(std::string_view weight, const Extents& extents) const;

 private:
  OptimizerFamily family_;
  Spec spec_;
  const UpdateRule* rule_;
  Json rate_;
  LossScaling loss_scaling_;
};

// Whether the description is of the wrapper that scales the loss for half floats.
bool scales_loss(const Json& description);

// The optimizer inside that wrapper, or else the description itself.
Json without_loss_scaling(const Json& description);
OptimizerFamily optimizer_family_of(const Json& description, Generation generation);
// The same description with a constant learning rate.
Json with_learning_rate(Json description, double rate);

// Serialises a user's optimizer, a name or a description, as a file with these weight keys and this
// family would store it. If the family lacks that optimizer, the next family that has it is used.
Json spell_optimizer(const Json& wanted, OptimizerFamily family, WeightKeys keys);

}  // namespace trueshape::keras

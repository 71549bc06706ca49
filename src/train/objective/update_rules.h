// The rule of each optimizer: the slots that it keeps, and how it updates a weight.
#pragma once

#include <functional>

#include "core/base/function_ref.h"
#include "core/ir/value.h"
#include "train/objective/spec.h"

namespace trueshape::keras {

// The families of optimizers. They differ in where epsilon goes and in how state is laid out.
enum class OptimizerFamily : uint8_t { kTfjs, kLegacy, kKeras2, kKeras3 };

// A slot: a variable that an optimizer keeps for each weight.
struct SlotRule {
  enum class Form : uint8_t {
    kWhole,
    kRows,         // the weight's shape without its last axis; needs two axes or more
    kColumns,      // the weight's shape without its second-last axis
    kOutsideMuon,  // whole, for the weights that Muon leaves to Adam
  };

  std::string_view name;
  double initial = 0;
  Form form = Form::kWhole;
};
// In Keras's files, all the slots of a group for one weight come before those for the next.
using SlotGroups = std::vector<std::vector<SlotRule>>;

// The scalars of one step.
struct StepScalars {
  Value rate;
  Value step;  // 1 in the first step
  Settings config;
  OptimizerFamily family;
  // Multiplies a stored product, which starts at 1, by `factor`, and returns its old value.
  FunctionRef<Value(Value factor)> extend_product;
  int64_t weight_count = 0;
  bool is_loaded = false;  // whether the optimizer's state was loaded from a file
};

// One weight, its gradient and its slots, as an update rule sees them.
struct ParameterState {
  Value weight;
  Value gradient;
  // The squares and absolute values of the gradient. For a sparse gradient they may be taken for
  // each lookup and then summed; see map_lookups() in apply_gradients.cpp.
  Value squares;
  Value magnitudes;
  bool suits_muon = false;
  int64_t position = 0;  // among the weights
  // Returns the named slot's value. Assign to the result to update the slot.
  FunctionRef<Value&(std::string_view name)> slot;
};

// Returns the new weight.
using Update = std::function<Value(const ParameterState&)>;

struct UpdateRule {
  std::string_view name;
  double default_rate = 0;
  // The earliest family that has this optimizer.
  OptimizerFamily since = OptimizerFamily::kTfjs;
  SlotGroups (*slots)(const Settings& config, OptimizerFamily family) = nullptr;
  // Computes the values that all weights share in a step, and returns the update for each weight.
  Update (*prepare)(const StepScalars& scalars) = nullptr;
  double default_weight_decay = 0;
};

// Null if Keras has no such optimizer.
const UpdateRule* find_update_rule(const Spec& spec);

}  // namespace trueshape::keras

// What tells one optimizer from another: what it remembers, and how it moves a weight.
#pragma once

#include <functional>

#include "core/base/function_ref.h"
#include "core/ir/value.h"
#include "train/objective/spec.h"

namespace trueshape::keras {

// The families of optimizers. They differ in where epsilon goes and in how state is laid out.
enum class OptimizerFamily : uint8_t { kTfjs, kLegacy, kKeras2, kKeras3 };

// Something that an optimizer remembers of each weight.
struct SlotRule {
  enum class Form : uint8_t {
    kWhole,
    kRows,         // of a weight with two axes or more; without the last
    kColumns,      // the same, without the last but one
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
  Value step;  // 1 in the first
  Settings config;
  OptimizerFamily family;
  // Multiplies a remembered product, which starts at 1, by a factor and returns the old one.
  FunctionRef<Value(Value factor)> extend_product;
  int64_t weight_count = 0;
  bool is_loaded = false;  // whether the state is that of a file
};

// One weight's part in a step.
struct ParameterState {
  Value weight;
  Value gradient;
  // Of the gradient's elements, unless it has several for one place; see apply_gradients.cpp.
  Value squares;
  Value magnitudes;
  bool suits_muon = false;
  int64_t position = 0;  // among the weights
  // What the slot holds. Assign to it to change that.
  FunctionRef<Value&(std::string_view name)> slot;
};

// Returns the new weight.
using Update = std::function<Value(const ParameterState&)>;

struct UpdateRule {
  std::string_view name;
  double default_rate = 0;
  // The first family to have it.
  OptimizerFamily since = OptimizerFamily::kTfjs;
  SlotGroups (*slots)(const Settings& config, OptimizerFamily family) = nullptr;
  // Computes what all weights share.
  Update (*prepare)(const StepScalars& scalars) = nullptr;
  double default_weight_decay = 0;
};

// Null if Keras has no such optimizer.
const UpdateRule* find_update_rule(const Spec& spec);

}  // namespace trueshape::keras

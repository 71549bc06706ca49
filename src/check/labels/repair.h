// Changes that make a model fit its labels.
#pragma once

#include "train/task.h"

namespace trueshape::train {

struct Repair {
  enum class Kind : uint8_t {
    kLoss,     // `value` becomes the loss: that of all outputs, or a list of them
    kSetting,  // the setting `key` of `layer` becomes `value`
    kInsert,   // a layer of the class `key` goes before `layer`, which then gets `value` features
    kResize,   // `layer`, the head of `output`, gets `value` units
  };

  Kind kind = Kind::kLoss;
  std::string layer;
  std::string key;
  Json value;
  size_t output = 0;
  // In the imperative: "use --loss mse".
  std::string advice;

  // Whether the model computes something else afterwards, and so has to be trained.
  bool changes_model() const { return kind != Kind::kLoss; }
};
using Repairs = std::vector<Repair>;

// Edits the document. A graph has no place for any of these, and stays as it is.
void apply_repair(const Repair& repair, ModelFile& model);

Task with_repairs(Task task, const Repairs& repairs);

}  // namespace trueshape::train

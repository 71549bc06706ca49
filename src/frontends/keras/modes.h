// Which calls of a model run in training mode.

#pragma once

#include <unordered_map>

#include "frontends/keras/architecture.h"
#include "frontends/keras/release.h"

namespace trueshape::keras {

struct Mode {
  bool training = false;
  // The mode that the model's author asked for, which some releases of Keras do not apply.
  bool intended = false;
};

class Modes {
 public:
  explicit Modes(Release release) : release_(release) {}

  // Returns the mode of each call in a model that is itself called in the `outer` mode.
  std::vector<Mode> of(const Wiring& wiring, Mode outer);

 private:
  // The last `training` that the call, or any call within it, is given.
  std::optional<bool> left_by(const Call& call);

  Release release_;
  std::unordered_map<const Layer*, std::optional<bool>> left_by_models_;
};

// The warning for a layer whose mode is not the intended one.
Finding unintended_mode(const Release& release, Mode mode);

}  // namespace trueshape::keras

// An .h5 file holds a function by its bare name, whether it is Keras's or the user's, and so do the
// .keras files of some releases. A name is Keras's own only if that release would find it.

#pragma once

#include "frontends/keras/release.h"
#include "train/objective/spec.h"

namespace trueshape::keras {

enum class Usage : uint8_t { kLoss, kMetric };

// Returns the description of a stored loss or metric. It is marked as the user's own function if
// its name resembles one of Keras's but that release would not find it.
Json identify(const Json& stored, Usage usage, const Release& release, WeightKeys keys);

// Whether `spec` is a bare name that Keras knows, but that users often give to their own function.
bool is_often_redefined(const Spec& spec);

}  // namespace trueshape::keras

// An .h5 file holds a function by its bare name, whether it is Keras's or the user's, and so do the
// .keras files of some releases. A name is Keras's own only if that release would find it.

#pragma once

#include "frontends/keras/release.h"
#include "train/objective/spec.h"

namespace trueshape::keras {

enum class Usage : uint8_t { kLoss, kMetric };

// The description of a loss or a metric, marked as the user's if only its name is like one of
// Keras's.
Json identify(const Json& stored, Usage usage, const Release& release, WeightKeys keys);

// Whether it is a bare name that Keras finds, but that users often give to a function of their own.
bool is_often_redefined(const Spec& spec);

}  // namespace trueshape::keras

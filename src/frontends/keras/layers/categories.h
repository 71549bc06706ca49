// What the layers that turn values into numbered categories share.
#pragma once

#include "frontends/keras/layer_call.h"

namespace trueshape::keras {

// Booleans with a new last axis of `depth`. All are false for an id that is out of range.
Value one_hot_flags(Value ids, const Dim& depth);

// The layer's "output_mode": "int", "one_hot", "multi_hot", "count" or "tf_idf".
std::string output_mode_of(const LayerCall& call);

// Encodes `ids` in the layer's output mode. For "tf_idf" it returns the unweighted counts. Ids of
// `depth` or more are left out.
Value encode_categories(const LayerCall& call, Value ids, int64_t depth, DType dtype);

// The bucket of each string or integer, by FarmHash, or by SipHash if the layer has a "salt".
Value salted_hash(const LayerCall& call, Value x, int64_t buckets);

}  // namespace trueshape::keras

#pragma once

#include "frontends/keras/layer_call.h"

namespace trueshape::keras {

// The tokens of a lookup layer, which numbers them from `first_token_id` on. Before those come the
// id of the mask, if it has one, and the ids of unknown tokens.
struct Vocabulary {
  // Reads the tokens from the configuration or, for an adapted layer, from the assets of a .keras
  // file. `mask_token` and `unknown_token` may be null.
  Vocabulary(const LayerCall& call, DType dtype, Json mask_token, Json unknown_token);

  int64_t size() const { return first_token_id + tokens.size(); }
  // The inverse document frequency of each of `depth` ids.
  Tensor idf_weights(const LayerCall& call, int64_t depth) const;

  Json mask_token;
  Json unknown_token;
  int64_t first_unknown_id = 0;
  int64_t first_token_id = 0;
  Tensor tokens;
};

}  // namespace trueshape::keras

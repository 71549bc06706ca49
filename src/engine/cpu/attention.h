// softmax(formula(queries * keys)) * values, a few queries at a time, so that the scores stay in
// cache.
#pragma once

#include "engine/cpu/epilogue.h"
#include "engine/cpu/workspace.h"

namespace trueshape::cpu {

struct Attention {
  int64_t heads = 0;
  int64_t queries = 0;
  int64_t keys = 0;
  int64_t depth = 0;
  int64_t width = 0;                 // of the values
  const Formula* formula = nullptr;  // optional

  struct Head {
    View queries;  // [queries, depth]
    View keys;     // [depth, keys]
    View values;   // [keys, width]
    Region out;
    Views operands;  // the formula's inputs after the scores
  };

  // The total number of multiply-adds.
  double products() const { return static_cast<double>(heads) * queries * keys * (depth + width); }
};

void attend(Workspace& workspace, const Attention& attention,
            FunctionRef<Attention::Head(int64_t index)> head_at);

}  // namespace trueshape::cpu

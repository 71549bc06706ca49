#pragma once

#include "core/ir/graph.h"

namespace trueshape {

// Puts the user's names on a finding that was raised without them: "`conv1` (Conv2D): ...".
void attribute(Finding& finding, const Origin& origin);

}  // namespace trueshape

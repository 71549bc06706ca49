#pragma once

#include "core/base/bytes.h"

namespace trueshape {

// Fails, saying what the file is, if it is another framework's model or is plainly data.
void reject_foreign_model(const Bytes& file);

}  // namespace trueshape

#pragma once

#include "frontends/model_format.h"

namespace trueshape::keras {

ModelFormat h5_format();
ModelFormat v3_format();

}  // namespace trueshape::keras

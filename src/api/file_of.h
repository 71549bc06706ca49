#pragma once

#include "frontends/model_file.h"
#include "trueshape/model.h"

namespace trueshape {

// What the public handle hides.
const ModelFile& file_of(const Model& model);
Model model_of(ModelFile file);

}  // namespace trueshape

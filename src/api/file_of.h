#pragma once

#include "frontends/model_file.h"
#include "trueshape/model.h"

namespace trueshape {

// Converts between the public Model handle and the ModelFile that it wraps.
const ModelFile& file_of(const Model& model);
Model model_of(ModelFile file);

}  // namespace trueshape

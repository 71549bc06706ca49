// Telling the files of a model that is to be replaced from the user's other files.
#pragma once

#include <string>
#include <vector>

#include "frontends/registry/model_location.h"

namespace trueshape {

// The files of the model that lies at `place` now, in whatever format, with its main file first.
// Names are relative to the place's folder. A file that the user has named counts whatever it
// holds, and one that another model needs too never does.
//
// It is a `usage` finding if something that has to stay would hide a new model there.
std::vector<std::string> existing_model_files(const ModelLocation& place);

}  // namespace trueshape

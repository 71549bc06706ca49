// Telling the files of a model that is to be replaced from the user's other files.
#pragma once

#include <string>
#include <vector>

#include "frontends/registry/model_location.h"

namespace trueshape {

// The files of the model that is at `place` now, in any format, with its main file first. Names are
// relative to the location's folder. A file that the user has named is included whatever it holds.
// A file that another model also needs is never included.
//
// It is a `usage` finding if a file that has to stay would be loaded instead of the new model.
std::vector<std::string> existing_model_files(const ModelLocation& place);

}  // namespace trueshape

// The one list of the formats that Trueshape knows.
#pragma once

#include "frontends/model_format.h"

namespace trueshape {

// Where a file or a folder could be taken for two formats, the earlier one wins. Only a test may
// change the list.
std::vector<ModelFormat>& known_formats();

const ModelFormat& model_format(Format id);

}  // namespace trueshape

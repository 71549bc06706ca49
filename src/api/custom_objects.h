// What the command and the Python package need in order to hand over users' Python code.
#pragma once

#include <filesystem>

#include "frontends/tracer.h"

namespace trueshape {

// Has Python run `file`. Models that are read from now on may use its classes and functions.
void import_custom_objects(const std::filesystem::path& file);

}  // namespace trueshape

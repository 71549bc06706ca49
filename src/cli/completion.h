#pragma once

#include <span>
#include <string>

#include "cli/command.h"

namespace trueshape::cli {

// A script for bash that completes commands, their flags, and otherwise file names.
std::string completion_script(std::span<const Command> commands);

}  // namespace trueshape::cli

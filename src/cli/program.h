// The whole command, which the Python and Node packages run too.
#pragma once

#include <span>
#include <string>

namespace trueshape::cli {

// `line` begins with the program's name. Returns the exit status.
int run_program(std::span<const std::string> line);

}  // namespace trueshape::cli

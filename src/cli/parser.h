#pragma once

#include <span>

#include "cli/command.h"

namespace trueshape::cli {

struct Invocation {
  // Runs the command within the limits that its arguments set.
  int run(Console& console) const;

  const Command* command = nullptr;
  Arguments arguments;
};

// `words` are without the program's name. Returns nothing if they asked for help or the version,
// which has then been printed. A wrong command line is a `usage` finding.
std::optional<Invocation> parse_command_line(std::span<const Command> commands,
                                             std::vector<std::string> words,
                                             const Console& console);

}  // namespace trueshape::cli

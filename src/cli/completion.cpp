#include "cli/completion.h"

#include <fmt/format.h>

namespace trueshape::cli {

std::string completion_script(std::span<const Command> commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    std::string flags = "--help";
    for (const Option& option : command.all_options()) flags += fmt::format(" {}", option.flag);
    names += fmt::format("{} ", command.name);
    cases += fmt::format("      {}) choices='{}' ;;\n", command.name, flags);
  }
  return fmt::format(R"sh(_trueshape() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} choices=
  if ((COMP_CWORD == 1)); then
    choices='{}--help --version'
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}}
complete -o default -F _trueshape trueshape
)sh",
                     names, cases);
}

}  // namespace trueshape::cli

// What each interface calls an option.
#pragma once

#include "report/interface.h"
#include "trueshape/suggestion.h"

namespace trueshape::report {

// The option's bare name, such as "--loss" or "Objective::loss".
std::string option_name(OptionId option, Interface interface);

// How to set the option, such as `compile(loss="mse")`. `value` is in the interface's syntax, and
// may be empty. If the interface lacks the option, the text refers to the command's flag.
std::string option_use(OptionId option, Interface interface, std::string_view value = {});

}  // namespace trueshape::report

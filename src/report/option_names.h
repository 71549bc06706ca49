// What each interface calls an option.
#pragma once

#include "report/interface.h"
#include "trueshape/suggestion.h"

namespace trueshape::report {

// The option's bare name, such as "--loss" or "Objective::loss".
std::string option_name(OptionId option, Interface interface);

// How to set the option, such as `compile(loss="mse")`. The value is written as the interface
// writes one, and may be left empty. An interface that lacks the option is sent to the command.
std::string option_use(OptionId option, Interface interface, std::string_view value = {});

}  // namespace trueshape::report

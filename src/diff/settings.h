#pragma once

#include "check/samples/recording.h"

namespace trueshape::checking {

// A setting that two layers, or two nodes, do not share: "`epsilon` is 0.001 against 0.01".
std::optional<std::string> find_changed_setting(const Recording& first, std::string_view first_name,
                                                const Recording& second,
                                                std::string_view second_name);

}  // namespace trueshape::checking

#pragma once

#include "check/samples/recording.h"

namespace trueshape::checking {

// Describes a setting that differs between two layers or nodes: "its `epsilon` is 0.1 against 0.2".
std::optional<std::string> find_changed_setting(const Recording& first, std::string_view first_name,
                                                const Recording& second,
                                                std::string_view second_name);

}  // namespace trueshape::checking

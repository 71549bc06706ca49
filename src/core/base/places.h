// Saying where a finding is. These keep its `at` and `cause` in step with its places.
#pragma once

#include "trueshape/finding.h"

namespace trueshape {

// Each replaces the place that had that role.
void set_at(Finding& finding, Place::Kind kind, std::string_view name, std::string_view op = {},
            std::optional<int> axis = {});
void set_cause(Finding& finding, Place::Kind kind, std::string_view name, std::string_view op = {},
               std::optional<int> axis = {});

// Puts a finding at a layer or node, which becomes its cause too unless it has one. The message
// then begins "`conv1` (Conv2D): ", and what it said before is kept as the argument "problem".
Finding at_layer(std::string_view name, std::string_view op, Finding finding);

// What is wrong, without the place. Findings that agree in this are the same fault in two places.
std::string_view problem_of(const Finding& finding);

// Makes an option the cause.
Finding about_option(OptionId option, Finding finding);

}  // namespace trueshape

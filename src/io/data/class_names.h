#pragma once

#include <optional>

#include "io/data/file.h"

namespace trueshape::data {

// One name for each sample, if `item` is a CSV column or a JSON list of nothing but words. A header
// looks like any other name, so it is known by being one row more than there are `samples`.
std::optional<std::vector<std::string>> read_class_names(const Item& item,
                                                         std::optional<int64_t> samples);

}  // namespace trueshape::data

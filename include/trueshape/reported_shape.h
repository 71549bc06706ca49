#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace trueshape {

// A size as reports give it: a number, or an expression such as "2*h".
using ReportedDim = std::variant<int64_t, std::string>;
// A shape as reports give it. It is empty if even the rank is unknown.
using ReportedShape = std::optional<std::vector<ReportedDim>>;

// "[batch, 224, 224, 3]", or "[...]" for an unknown rank.
std::string to_string(const ReportedShape& shape);

}  // namespace trueshape

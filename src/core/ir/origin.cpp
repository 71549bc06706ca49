#include "core/ir/origin.h"

namespace trueshape {

void attribute(Finding& finding, const Origin& origin) {
  if (!finding.at.empty() || origin.name.empty()) return;
  finding.at = origin.name;
  if (finding.cause.empty()) finding.cause = origin.name;
  const std::string quoted = fmt::format("`{}`", origin.name);
  if (finding.message.find(quoted) != std::string::npos) return;
  const bool backward = origin.phase == Origin::Phase::kGradient;
  finding.message = fmt::format("{}{} ({}): {}", backward ? "the gradient of " : "", quoted,
                                origin.op, finding.message);
}

}  // namespace trueshape

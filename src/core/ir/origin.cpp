#include "core/ir/origin.h"

#include "core/base/places.h"

namespace trueshape {

void attribute(Finding& finding, const Origin& origin) {
  if (!finding.at.empty() || origin.name.empty()) return;
  const bool backward = origin.phase == Origin::Phase::kGradient;
  finding = at_layer(origin.name, origin.op, std::move(finding));
  if (backward) finding.message.insert(0, "the gradient of ");
}

}  // namespace trueshape

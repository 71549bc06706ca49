// The metrics that count right and wrong decisions.
#pragma once

#include "train/objective/metrics.h"

namespace trueshape::keras {

struct MetricRule {
  std::string_view name;
  Measurement (*measure)(const LabelledOutput& pair, const Settings& config);
};

std::span<const MetricRule> confusion_metrics();

}  // namespace trueshape::keras

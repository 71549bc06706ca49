#include "trueshape/finding.h"

#include <array>

namespace trueshape {

std::string_view name_of(Code code) {
  // In the order of the enum.
  static constexpr auto kNames = std::to_array<std::string_view>({
      "input-shape",      "input-count",    "input-name",    "input-dtype",     "shape-mismatch",
      "weight-shape",     "weight-missing", "label-shape",   "label-range",     "sample-count",
      "loss-broadcast",   "index-range",    "training-mode", "stale-shape",     "no-gradient",
      "unsupported-op",   "bad-file",       "target-op",     "target-config",   "target-async",
      "target-precision", "target-memory",  "loss-setting",  "constant-output", "outputs-differ",
      "internal-error",   "output-name",    "invalid-op",    "assert-failed",   "not-finite",
      "unknown-rank",     "usage",          "keras-version",
  });
  static_assert(kNames.size() == static_cast<size_t>(Code::kKerasVersion) + 1);
  return kNames[static_cast<size_t>(code)];
}

std::string_view name_of(Severity severity) {
  static constexpr std::array<std::string_view, 3> kNames = {"error", "warning", "note"};
  return kNames[static_cast<size_t>(severity)];
}

std::string_view name_of(OptionId option) {
  // In the order of the enum.
  static constexpr auto kNames = std::to_array<std::string_view>({
      "inputs",
      "labels",
      "sample_weights",
      "label_shapes",
      "label_column",
      "shapes",
      "outputs",
      "signature",
      "weights",
      "pixel_scale",
      "batch_size",
      "max_memory",
      "loss",
      "optimizer",
      "metrics",
      "learning_rate",
      "freeze",
      "classes",
      "validation_split",
      "monitor",
      "reduce_on_plateau",
      "target",
      "calibration",
      "change_layers",
      "overwrite",
      "skip_op_check",
      "custom_objects",
  });
  static_assert(kNames.size() == static_cast<size_t>(OptionId::kCustomObjects) + 1);
  return kNames[static_cast<size_t>(option)];
}

Suggestion::Suggestion() = default;
Suggestion::Suggestion(const Suggestion& other) = default;
Suggestion::Suggestion(Suggestion&& other) noexcept = default;
Suggestion& Suggestion::operator=(const Suggestion& other) = default;
Suggestion& Suggestion::operator=(Suggestion&& other) noexcept = default;
Suggestion::~Suggestion() = default;

Error::Error(Finding finding) { findings_.push_back(std::move(finding)); }

Error::Error(std::vector<Finding> findings) : findings_(std::move(findings)) {}

std::string to_string(const ReportedShape& shape) {
  if (!shape) return "[...]";
  std::string text = "[";
  for (const ReportedDim& dim : *shape) {
    if (text.size() > 1) text += ", ";
    const auto* number = std::get_if<int64_t>(&dim);
    text += number ? std::to_string(*number) : std::get<std::string>(dim);
  }
  return text + "]";
}

}  // namespace trueshape

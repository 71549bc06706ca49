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

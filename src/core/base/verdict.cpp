#include <array>

#include "trueshape/report.h"

namespace trueshape {

std::string_view name_of(Verdict verdict) {
  static constexpr std::array<std::string_view, 3> kNames = {"ok", "error", "unverified"};
  return kNames[static_cast<size_t>(verdict)];
}

Verdict verdict_of(std::span<const Finding> findings) {
  Verdict verdict = Verdict::kOk;
  for (const Finding& finding : findings) {
    const bool is_unchecked =
        finding.code == Code::kUnknownRank && finding.severity != Severity::kNote;
    if (finding.code == Code::kUnsupportedOp || is_unchecked) {
      verdict = Verdict::kUnverified;
    } else if (finding.severity == Severity::kError) {
      return Verdict::kError;
    }
  }
  return verdict;
}

}  // namespace trueshape

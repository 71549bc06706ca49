#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace trueshape {

// What kind of thing is wrong. docs/findings.md describes each.
enum class Code : uint8_t {
  kInputShape,
  kInputCount,
  kInputName,
  kInputDtype,
  kShapeMismatch,
  kWeightShape,
  kWeightMissing,
  kLabelShape,
  kLabelRange,
  kSampleCount,
  kLossBroadcast,
  kIndexRange,
  kTrainingMode,
  kStaleShape,
  kNoGradient,
  kUnsupportedOp,
  kBadFile,
  kTargetOp,
  kTargetConfig,
  kTargetAsync,
  kTargetPrecision,
  kTargetMemory,
  kLossSetting,
  kConstantOutput,
  kOutputsDiffer,
  kInternalError,
  kOutputName,
  kInvalidOp,
  kAssertFailed,
  kNotFinite,
  kUnknownRank,
  kUsage,
  kKerasVersion,
};

enum class Severity : uint8_t { kError, kWarning, kNote };

// "input-shape", "error".
std::string_view name_of(Code code);
std::string_view name_of(Severity severity);

// A size as reports give it: a number, or an expression such as "2*h".
using ReportedDim = std::variant<int64_t, std::string>;
// Empty where not even the rank is known.
using ReportedShape = std::optional<std::vector<ReportedDim>>;

// "[batch, 224, 224, 3]", or "[...]" for an unknown rank.
std::string to_string(const ReportedShape& shape);

// One stop on the way from a cause to the place where it does harm.
struct TraceStep {
  std::string name;
  std::string op;
  ReportedShape shape;
};

// Something wrong with a model, its data or a file, told in the user's own names.
struct Finding {
  Code code = Code::kBadFile;
  Severity severity = Severity::kError;
  std::string message;
  std::string at;     // where it would fail
  std::string cause;  // the layer, node, input or file to change
  std::string help;
  std::vector<TraceStep> trace;
};

// The one exception that Trueshape throws for bad input. Its findings come root cause first.
class Error : public std::exception {
 public:
  explicit Error(Finding finding) { findings_.push_back(std::move(finding)); }
  explicit Error(std::vector<Finding> findings) : findings_(std::move(findings)) {}

  const char* what() const noexcept override { return findings_.front().message.c_str(); }
  const Finding& finding() const { return findings_.front(); }
  Finding& finding() { return findings_.front(); }
  const std::vector<Finding>& findings() const { return findings_; }

 private:
  std::vector<Finding> findings_;
};

}  // namespace trueshape

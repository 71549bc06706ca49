#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "trueshape/reported_shape.h"
#include "trueshape/suggestion.h"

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

// The name that reports use, such as "input-shape" or "error".
std::string_view name_of(Code code);
std::string_view name_of(Severity severity);

// One step on the path from a fault's cause to the place where it fails.
struct TraceStep {
  std::string name;
  std::string op;
  ReportedShape shape;
};

// One of the facts that a message states, such as the shape that was expected.
struct NamedValue {
  std::string name;
  std::variant<int64_t, double, std::string, ReportedShape> value;
};

// A line of the user's program, counted from 1.
struct SourceLine {
  std::string file;
  int line = 0;
};

// A layer, input, file or other thing that is involved in a fault.
struct Place {
  enum class Role : uint8_t {
    kAt,       // where it would fail
    kCause,    // what to change
    kRelated,  // where a size or a value that is involved comes from
  };
  enum class Kind : uint8_t {
    kLayer,  // a layer of a Keras model, or a node of a graph
    kInput,
    kData,  // an array, or a file of data
    kLoss,
    kFile,
    kOption,  // named by `name_of(OptionId)`
    kOther,
  };

  Role role = Role::kRelated;
  Kind kind = Kind::kOther;
  std::string name;
  std::string op;  // for a layer, its class; for a node, its op
  // The axis at fault. For a layer, this is an axis of the layer's input.
  std::optional<int> axis;
  std::optional<SourceLine> source;
};

// Something wrong with a model, its data or a file, told in the user's own names.
struct Finding {
  Code code = Code::kBadFile;
  Severity severity = Severity::kError;
  std::string message;
  std::string at;     // the name of the place where it would fail
  std::string cause;  // the name of the layer, node, input, file or option to change
  // Advice as text. If there are suggestions, it is generated from them for the caller's interface.
  std::string help;
  std::vector<TraceStep> trace;
  std::vector<NamedValue> arguments;
  std::vector<Place> places;
  // These are alternatives, and the likeliest comes first.
  std::vector<Suggestion> suggestions;
};

// The one exception that Trueshape throws for bad input. Its findings come root cause first.
class Error : public std::exception {
 public:
  explicit Error(Finding finding);
  explicit Error(std::vector<Finding> findings);

  const char* what() const noexcept override { return findings_.front().message.c_str(); }
  const Finding& finding() const { return findings_.front(); }
  Finding& finding() { return findings_.front(); }
  const std::vector<Finding>& findings() const { return findings_; }
  std::vector<Finding>& findings() { return findings_; }

 private:
  std::vector<Finding> findings_;
};

}  // namespace trueshape

// What to do about a finding, as data that a program can act on. docs/findings.md describes it.
#pragma once

#include <string_view>

#include "trueshape/format.h"
#include "trueshape/reported_shape.h"

namespace trueshape {

enum class Target : uint8_t;

// Something that the user chooses. Each interface has its own name for it, such as a flag or a
// keyword argument.
enum class OptionId : uint8_t {
  kInputs,
  kLabels,
  kSampleWeights,
  kLabelShapes,
  kLabelColumn,
  kShapes,
  kOutputs,
  kSignature,
  kWeights,
  kPixelScale,
  kBatchSize,
  kMaxMemory,
  kLoss,
  kOptimizer,
  kMetrics,
  kLearningRate,
  kFreeze,
  kClasses,
  kValidationSplit,
  kMonitor,
  kReduceOnPlateau,
  kTarget,
  kCalibration,
  kChangeLayers,
  kOverwrite,
  kSkipOpCheck,
  kCustomObjects,
};

// The option's name in reports, such as "sample_weights".
std::string_view name_of(OptionId option);

namespace action {

// --- Edits to the model, which `fix` can make. ---

struct ChangeSetting {
  std::string layer;
  std::string setting;
  // Both values are Keras JSON. The old value may be empty.
  std::string value;
  std::string old_value;
};

// Puts a layer that has no settings before a Dense layer, which then gets `features` features.
struct InsertLayer {
  std::string class_name;
  std::string before;
  int64_t features = 0;
};

// Resizes `layer`, the last layer with weights before an output, and gives it new weights.
struct ResizeOutput {
  std::string layer;
  std::string setting;  // "units" or "filters"
  int64_t size = 0;
  size_t output = 0;
  bool is_only_output = false;
};

struct UseLoss {
  // Keras's JSON for the loss of all outputs, or for a list with a loss for each.
  std::string loss;
};

// --- Changes to the data. ---

struct ReshapeData {
  enum class Method : uint8_t {
    kResize,  // by cropping, padding or resampling, as the user sees fit
    kAddAxes,
    kDropFirstAxis,
    kTranspose,
    kRepeatChannels,
    kReshapeSamples,
  };

  std::string input;
  ReportedShape shape;  // the data's new shape
  Method method = Method::kResize;
  // The positions of the added axes in `shape`, or the order of a transposition.
  std::vector<int64_t> axes;
};

// --- Changes to the request. The user has to choose the value of any empty member. ---

struct GiveInput {
  std::string input;
};

// Replaces the shape that an input declares.
struct GiveShape {
  std::string input;
  ReportedShape shape;
};

// Selects the part of a graph between these inputs and these outputs.
struct ChoosePart {
  std::vector<GiveShape> inputs;
  std::vector<std::string> outputs;
};

// Gives the option a value, or turns it on if it is a switch.
struct SetOption {
  OptionId option = OptionId::kInputs;
};

// --- Other things to run. ---

struct Convert {
  Format format = Format::kSavedModel;
};

struct RunFix {
  std::optional<Target> target;
  std::vector<GiveShape> shapes;
};

struct RunInspect {};
struct RunTrain {};

}  // namespace action

using Action = std::variant<action::ChangeSetting, action::InsertLayer, action::ResizeOutput,
                            action::UseLoss, action::ReshapeData, action::GiveInput,
                            action::GiveShape, action::ChoosePart, action::SetOption,
                            action::Convert, action::RunFix, action::RunInspect, action::RunTrain>;

enum class Confidence : uint8_t {
  kCertain,      // it removes the fault, and the model still predicts what it was meant to
  kNeedsReview,  // only the model's owner can tell whether the change is wanted
};

// One way to remove a fault.
struct Suggestion {
  // These are out of line, so that the many files that handle findings need not compile them.
  Suggestion();
  Suggestion(const Suggestion& other);
  Suggestion(Suggestion&& other) noexcept;
  Suggestion& operator=(const Suggestion& other);
  Suggestion& operator=(Suggestion&& other) noexcept;
  ~Suggestion();

  // The actions to apply together. It is empty if only a person can follow the suggestion.
  std::vector<Action> actions;
  Confidence confidence = Confidence::kNeedsReview;
  // The text around the actions: `words[i]` precedes `actions[i]`, and the last one follows all.
  std::vector<std::string> words;
};

}  // namespace trueshape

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
};

// "sample_weights".
std::string_view name_of(OptionId option);

namespace action {

// --- Edits to the model, which `fix` can make. ---

struct ChangeSetting {
  std::string layer;
  std::string setting;
  // Both are Keras's JSON. The old value may be left empty.
  std::string value;
  std::string old_value;
};

// Puts a layer that has no settings before a Dense layer, which then gets `features` features.
struct InsertLayer {
  std::string class_name;
  std::string before;
  int64_t features = 0;
};

// Gives `layer`, the last one with weights before an output, new weights of another size.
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
  ReportedShape shape;  // what the data becomes
  Method method = Method::kResize;
  // The positions of the added axes in `shape`, or the order of a transposition.
  std::vector<int64_t> axes;
};

// --- Changes to the request. What is left empty is for the user to choose. ---

struct GiveInput {
  std::string input;
};

// Replaces the shape that an input declares.
struct GiveShape {
  std::string input;
  ReportedShape shape;
};

// Takes the part of a graph that begins at these tensors and ends at those.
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
  kNeedsReview,  // only the model's owner can tell whether it is what they want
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

  // All of them belong together. There are none if only a person can follow the suggestion.
  std::vector<Action> actions;
  Confidence confidence = Confidence::kNeedsReview;
  // The sentence around the actions: `words[i]` comes before `actions[i]`, and the last ends it.
  std::vector<std::string> words;
};

}  // namespace trueshape

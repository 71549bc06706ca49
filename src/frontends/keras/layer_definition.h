// All that Trueshape knows about a class of Keras layer. The definitions are in layers/, each
// beside its expansion. Other code asks a definition for a property, and never compares class
// names.
#pragma once

#include <span>
#include <variant>

#include "frontends/keras/layer_call.h"
#include "frontends/keras/translation.h"
#include "frontends/keras/weight_specs.h"

namespace trueshape::keras {

struct Cell;

// Names with spaces between them.
using Words = std::string_view;

// Says whether something holds for a layer with these settings.
using LayerPredicate = bool (*)(const Layer& layer);
constexpr bool always(const Layer&) { return true; }
constexpr bool never(const Layer&) { return false; }

// Builds what one call of a layer computes, from core ops. The last form is given the number of
// spatial axes, which is the digit in a name such as "Conv2DTranspose".
using Expansion = std::variant<std::monostate,                                  //
                               Value (*)(const LayerCall&),                     //
                               MaskedValue (*)(const LayerCall&),               //
                               std::vector<MaskedValue> (*)(const LayerCall&),  //
                               Operand (*)(const LayerCall&),                   //
                               Result (*)(const LayerCall&),                    //
                               Value (*)(const LayerCall&, int rank)>;

// A layer within another, before it is read.
struct SublayerSpec {
  std::string role;  // as in Sublayer
  Json description;  // {"class_name": ..., "config": ...}
};
using SublayerSpecs = std::vector<SublayerSpec>;

// The activations of `layer` that are layers themselves, and so may have weights.
SublayerSpecs activation_sublayers(const Layer& layer);

// Whether an output that the expansion gave no mask gets the mask of the first input.
enum class Mask : uint8_t {
  kDropped,
  kKept,
  kKeptIfScaling,  // kept by the releases that have trait::kScalingKeepsMasks
};

struct MaskProperties {
  Mask output = Mask::kDropped;
  // If the layer's result depends on masks, the keyword that passes each input's mask, in input
  // order. Conversion uses these to give the layer exactly the masks that it had before.
  Words keywords;
  // Returns a layer that ignores masks but otherwise computes the same, if the settings allow that.
  std::optional<LayerDescription> (*unmasked_equal)(const Layer& layer) = nullptr;
  // It masks the steps whose features all equal its "mask_value".
  bool marks_padding = false;
  // Some releases delete the masks of its inputs; see trait::kAttentionErasesInputMasks.
  bool erases_inputs = false;
};

struct CallProperties {
  // The Python names of the call's parameters after the first.
  Words later_parameters = "mask";
  // It runs along a sequence, and may be given initial states.
  bool is_recurrent = false;
  // It applies its one sublayer to every step of a sequence.
  bool is_time_distributed = false;
  // Keras 2 made the layer from a function call, and it takes that function's arguments.
  bool wraps_function = false;
  // In training, the result for one sample depends on the rest of the batch.
  bool uses_batch_statistics = false;
  // Its `training` argument defaults to False, and not to None.
  bool has_default_mode = true;
};

// Which settings say where a layer's channels are. Conversion changes them to put channels last.
enum class Channels : uint8_t {
  kByDataFormat,      // "data_format", if it has that setting
  kByAxis,            // it works along "axis", wherever that is
  kByStatisticsAxis,  // it has statistics for each position on "axis"
  kFixed,             // its channels cannot move, although it has a "data_format"
};

struct AxisProperties {
  Channels channels = Channels::kByDataFormat;
  // Whether it treats all elements alike, so that the order of the axes does not matter.
  LayerPredicate is_elementwise = never;
  // Its result has no spatial axes, unless "keepdims" is on.
  bool flattens = false;
  // It only scales and shifts each channel, so a converter may fold it into the layer before it.
  bool scales_channels = false;
  // It works along the last axis, and accepts any number of leading axes.
  bool maps_last_axis = false;
  // The setting that gives the number of its outputs, if `fix` may change that to suit the labels.
  // That number must be the last size of each of its weights.
  std::string_view width_setting;
};

// Where a .keras file puts a layer's weights, if not in the usual place.
struct ArchiveProperties {
  // The name of the layer's Python class, if the file saves it under another name.
  std::string_view python_class;
  // Its first weight is the first weight of the layer that it wraps.
  bool borrows_kernel = false;
  // In Keras 3, the attributes that hold its projections have no leading underscore.
  bool has_public_projections = false;
};

// Settings that a generation does not have. Conversion drops them if they are off, and otherwise
// refuses the layer. TensorFlow.js also lacks all that Keras 2 lacks.
struct UnsupportedSettings {
  // A value for `neutral` that means that the setting never changes the result.
  static constexpr std::string_view kAnyValue = "*";

  Generation generation = Generation::kKeras2;
  Words keys;
  // The JSON text of a value that means off, besides null and false.
  std::string_view neutral;
};

struct VersionProperties {
  // The one generation of Keras that has the class, if only one does. The classes of TensorFlow.js
  // are in convert/tfjs_names.inc, which is generated from TensorFlow.js itself.
  std::optional<Generation> only_in;
  // Its settings hold Python code that was written for the Keras that saved it.
  bool holds_python = false;
  // Its "input_dim" is a setting of its own, and not an old way to declare the model's input.
  bool needs_input_dim = false;
  UnsupportedSettings lacked[3];
  // Settings that early releases of Keras 3 wrote to no effect, and that the newest refuses.
  Words retired_settings;
  // Returns a chain of layers that computes the same in another generation. `own` is the layer with
  // the usual changes to its settings. Only a layer without weights may become several.
  LayerDescriptions (*translate)(const Layer& layer, LayerDescription own,
                                 GenerationChange generation_change) = nullptr;
  // Changes the values of its weights to suit that translation.
  void (*translate_weights)(const Layer& layer, GenerationChange generation_change,
                            std::vector<StoredTensor>& weights) = scale_for_activation;
};

// What TensorFlow.js does about a size that is not known when it builds the model.
enum class FreeSizes : uint8_t {
  kHandled,
  kMadeNegative,  // it subtracts from a free size as if that were 0
  kCompared,      // it refuses to join a size that was made negative with one that is still free
  kLeftOpen,      // it does not work out the -1 in "target_shape"
};

// Where TensorFlow.js's class of the same name behaves in its own way.
struct TfjsProperties {
  // Returns the mask of all the layer's outputs, and is called only if some input has a mask. If
  // this is null, the outputs have no mask.
  Value (*output_mask)(const Layer& layer, const std::vector<MaskedValue>& inputs) = nullptr;
  // It uses the mask that was last passed to any layer; see tfjs_masks.h.
  bool takes_shared_mask = false;
  // Whether its results may differ from those of Keras, which `check` then finds by running both.
  LayerPredicate may_differ = never;
  FreeSizes free_sizes = FreeSizes::kHandled;
  // A kernel that training it needs, and that some back end lacks.
  std::string_view gradient_kernel;
};

// Most layers need only the first three members.
struct LayerDefinition {
  // The classes that it defines, as files name them.
  Words names;
  Expansion expand;
  // Names the layer's weights, in the order that Keras creates them. The expansion gives their
  // shapes.
  void (*weights)(WeightSpecs& specs) = nullptr;
  SublayerSpecs (*sublayers)(const Layer& layer) = activation_sublayers;
  // Builds one step, if a recurrent layer can use this layer as its cell; see layers/cells.h.
  Cell (*cell)(const LayerCall& call, Value sequence) = nullptr;

  MaskProperties masks;
  CallProperties call;
  AxisProperties axes;
  ArchiveProperties archive;
  VersionProperties versions;
  TfjsProperties tfjs;

  bool has_expansion() const { return !std::holds_alternative<std::monostate>(expand); }
};
using LayerDefinitions = std::span<const LayerDefinition>;

// A model, a custom layer and a class that Trueshape does not know get a definition that has only
// the defaults, and so no expansion.
const LayerDefinition& definition_of(const Layer& layer);
// For callers that have only the class name, as in an Origin.
const LayerDefinition& definition_of(std::string_view class_name);

// Runs the expansion. A layer that has no expansion is an `unsupported-op` finding.
Result expand(const LayerDefinition& definition, const LayerCall& call);

}  // namespace trueshape::keras

#include "api/weight_files.h"

#include "api/file_of.h"
#include "convert/convert.h"
#include "core/base/elements.h"
#include "core/base/fail.h"
#include "frontends/keras/architecture.h"
#include "frontends/keras/formats/keras_v3.h"
#include "frontends/keras/formats/keras_writers.h"
#include "frontends/keras/formats/part.h"
#include "frontends/registry/read_model.h"
#include "train/objective/compilation.h"

namespace trueshape {
namespace {

const keras::Document& require_keras_document(const Model& model) {
  const auto* document = file_of(model).as<keras::Document>();
  if (!document) {
    fail(Code::kUsage, "a file of weights is for a Keras model, and this is a {}; save it whole",
         name_of(model.format()));
  }
  return *document;
}

// `stored` is `own` with the file's weights in place of its own, so both have the same layers.
NewValues pair_weights(const keras::Document& own, const keras::Document& stored,
                       const std::string& file) {
  const keras::Architecture ours(own);
  const keras::Architecture theirs(stored);
  const std::vector<const keras::Layer*> layers = layers_within(ours.model());
  const std::vector<const keras::Layer*> found = layers_within(theirs.model());
  NewValues values;
  for (size_t i = 0; i < layers.size(); ++i) {
    const keras::Layer& layer = *layers[i];
    if (!layer.is_model() && found[i]->extra_weights.size() > layer.extra_weights.size()) {
      fail_with_cause(layer.name, Code::kWeightShape, "{} holds more weights for `{}` than it has",
                      file, layer.name);
    }
    for (size_t w = 0; w < layer.weights.size(); ++w) {
      if (layer.weights[w].stored.empty()) continue;
      const keras::Weight& weight = found[i]->weights[w];
      if (weight.stored.empty()) {
        fail_with_cause(layer.name, Code::kWeightMissing, "{} holds no {} for `{}`", file,
                        weight.name, layer.name);
      }
      values.emplace_back(std::ssize(values), stored.weights[weight.stored.front()].tensor.read());
    }
  }
  return values;
}

}  // namespace

void write_weight_file(const Model& model, const std::filesystem::path& path) {
  const keras::Document& own = require_keras_document(model);
  const std::string name = path.filename().string();
  const bool is_by_path = name.ends_with(".weights.h5");
  if (!is_by_path && !name.ends_with(".h5") && !name.ends_with(".hdf5")) {
    fail_with_cause(path.string(), Code::kUsage,
                    "{} must end in .weights.h5, or in .h5 for Keras 2's older format",
                    path.string());
  }
  const Format format = is_by_path ? Format::kKerasV3 : Format::kKerasH5;
  const bool is_keyed_so =
      own.keys == (is_by_path ? keras::WeightKeys::kByPath : keras::WeightKeys::kByLayer);
  const ModelFile file = is_keyed_so ? file_of(model) : convert_model(file_of(model), format);
  (is_by_path ? write_weights_by_path : write_weights_by_layer)(*file.as<keras::Document>(), path);
}

WeightFile::WeightFile(const Model& model, const std::filesystem::path& path) {
  const keras::Document& own = require_keras_document(model);
  const ModelFile file = read_weights(path);
  const keras::Document& stored = *file.as<keras::Document>();
  weights = pair_weights(own, join_parts(own, stored), path.string());

  // As in Keras, the older format's optimizer is ignored.
  if (stored.keys != keras::WeightKeys::kByPath || !is_compiled(model)) return;
  std::vector<keras::StoredWeight> state = stored.optimizer_state;
  sort_by_number(state);
  const auto extents_of = [](const keras::StoredWeight& one) { return one.tensor.extents(); };
  if (state.empty() || !std::ranges::equal(state, own.optimizer_state, {}, extents_of, extents_of))
    return;
  for (const keras::StoredWeight& one : state)
    optimizer_values.emplace_back(std::ssize(optimizer_values), one.tensor.read());
  // Keras 3 has the rate after the count of steps, behind the four variables of any wrapper.
  const keras::Optimizer optimizer(read_compilation(own).optimizer, own.generation);
  const size_t rate = optimizer.loss_scaling().is_dynamic() ? 5 : 1;
  if (optimizer.family() == keras::OptimizerFamily::kKeras3 && !optimizer.has_schedule() &&
      rate < state.size() && state[rate].tensor.extents().empty()) {
    learning_rate = load<double>(optimizer_values[rate].second);
  }
}

}  // namespace trueshape

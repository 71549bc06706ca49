#include "train/rank_settings.h"

#include "io/containers/deflate.h"

namespace trueshape::train {
namespace {

using RankSettings = std::vector<Ranks::Setting>;

// A checksum. A CRC is enough, since it only has to detect accidental differences.
class Fingerprint {
 public:
  Fingerprint& add(std::string_view bytes) {
    crc_ = zip_crc(bytes, zip_crc(fmt::format("{}:", bytes.size()), crc_));
    return *this;
  }

  Fingerprint& add(const Tensor& tensor) {
    add(fmt::format("{} {}", tensor.dtype(), tensor.extents()));
    if (is_plain(tensor.dtype())) return add({tensor.data<char>(), tensor.byte_size()});
    if (tensor.dtype() != DType::kString) return *this;
    for (const std::string& text : tensor.values<std::string>()) add(text);
    return *this;
  }

  std::string text() const { return fmt::format("checksum {:08x}", crc_); }

 private:
  uint32_t crc_ = 0;
};

// Keras marks shared objects by their addresses, which differ each time that it saves a model.
Json without_addresses(Json json) {
  if (json.is_array()) {
    for (Json& item : json.as_array()) item = without_addresses(std::move(item));
  } else if (json.is_object()) {
    json.erase("shared_object_id");
    for (auto& [key, item] : json.as_object()) item = without_addresses(std::move(item));
  }
  return json;
}

std::string setting_of(const Json& json) {
  return json.is_null() ? "none" : without_addresses(json).dump();
}

std::string epochs_of(const std::optional<int64_t>& epochs) {
  return epochs ? "after " + count_of(*epochs, "epoch") : "off";
}

RankSettings settings_of(const Task& task, int64_t batch_size, const FitOptions& options) {
  const keras::Compilation& compilation = task.compilation;
  return {
      {"the length of the training", count_of(options.epochs, "epoch")},
      {"the batch size", fmt::to_string(batch_size)},
      {"the seed", fmt::to_string(options.seed)},
      {"shuffling", options.shuffle ? "on" : "off"},
      {"the loss", setting_of(compilation.loss)},
      {"the loss weights", setting_of(compilation.loss_weights)},
      {"the learning rate",
       setting_of(
           keras::Optimizer(compilation.optimizer, compilation.release.generation()).rate())},
      {"the optimizer", setting_of(compilation.optimizer)},
      {"the metrics", setting_of(compilation.metrics)},
      {"the weighted metrics", setting_of(compilation.weighted_metrics)},
      {"what is frozen", fmt::format("{}", std::set(task.frozen.begin(), task.frozen.end()))},
      {"the class weights", fmt::format("{}", task.class_weights)},
      {"what is monitored", options.monitor.empty() ? "the default" : options.monitor},
      {"early stopping", epochs_of(options.early_stopping)},
      {"reducing the rate on a plateau", epochs_of(options.reduce_on_plateau)},
      {"keeping a checkpoint", options.on_best ? "on" : "off"},
  };
}

void describe_model(const Task& task, const LowerOptions& part, RankSettings& terms) {
  Fingerprint structure;
  Fingerprint weights;
  const StoredContents stored = task.model.document->contents();
  structure.add(setting_of(stored.configuration)).add(stored.encoded_graphs);
  for (const Bytes& file : stored.files) weights.add(file.view());
  for (const StoredTensor& weight : stored.weights) weights.add(weight.read());
  Fingerprint state;
  for (const auto& [key, tensor] : task.resumed) state.add(key).add(tensor.read());
  terms.insert(
      terms.end(),
      {{"the outputs", fmt::format("{}", part.outputs)},
       {"the signature", fmt::format("`{}` with the tags {}", part.signature, part.tags)},
       {holds_layers(task.model.format) ? "the layers" : "the graph or its constant weights",
        structure.text()},
       {"the weights", weights.text()},
       {"the optimizer's state", task.resumed.empty() ? "none" : state.text()}});
}

// Each rank takes its part of every batch, so all must have all the samples.
void describe_data(Split split, std::string_view role, RankSettings& terms) {
  terms.push_back({fmt::format("the {} data", role), count_of(split.count, "sample")});
  if (split.count == 0) return;
  for (const auto& [kind, columns] : {std::pair("inputs", &split.dataset->inputs),
                                      {"labels", &split.dataset->labels},
                                      {"sample weights", &split.dataset->weights}}) {
    Fingerprint values;
    for (const Column& column : *columns) {
      // Decoding every image would be too slow. The first shows how they are resized and scaled.
      values.add(to_string(column.shape))
          .add(column.load ? column.load(split.first) : column.array);
    }
    terms.push_back(
        {fmt::format("the {} {}", role, kind), columns->empty() ? "none" : values.text()});
  }
  terms.push_back({fmt::format("the {} classes", role), fmt::format("{}", split.dataset->classes)});
}

}  // namespace

RankSettings rank_settings_of(const Task& task, Split training, Split validation,
                              int64_t batch_size, const FitOptions& options) {
  RankSettings terms = settings_of(task, batch_size, options);
  describe_model(task, training.dataset->bound_model->declared().options(), terms);
  describe_data(validation, "validation", terms);
  describe_data(training, "training", terms);
  return terms;
}

}  // namespace trueshape::train

#include "convert/layers/weights.h"

#include "convert/layers/substitutes.h"
#include "frontends/keras/binding.h"

namespace trueshape::converting {
namespace {

class WeightMover {
 public:
  WeightMover(const keras::Document& source, const LayerSources& sources, keras::Document& target)
      : source_(source), sources_(sources), target_(target) {}

  // Pairs `written`, and each layer within it, with the source layer that it stands for.
  void pair(const Layer& written, const Layer& original) {
    if (!originals_.emplace(&written, &original).second) return;
    const std::vector<StoredTensor> values = weights_for(source_, original, target_.generation);
    for (size_t i = 0; i < written.weights.size(); ++i) {
      // LoRA factors cannot move: a .keras file holds only their product, added to the kernel.
      if (written.weights[i].optional && target_.keys != source_.keys)
        fail_to_move(original, "LoRA weights");
      values_[&written.weights[i]] = {values.at(i), original.weights.at(i).stored.front()};
    }
    move_attachments(written, original);
    for (size_t i = 0; i < written.sublayers.size(); ++i) {
      const Layer& part = *written.sublayers[i].layer;
      if (!written.is_model() || sources_.empty()) {
        pair(part, *original.sublayers.at(i).layer);
      } else if (const auto found = sources_.find({&original, part.name});
                 found != sources_.end()) {
        pair(part, *found->second);
      }
    }
  }

  void key_by_path(const Layer& model) {
    for (const Layer* layer : layers_within(model)) {
      for (const keras::Weight& weight : layer->weights) {
        for (const std::string& path : weight.paths) add(weight, "", path);
      }
      add_extra_weights(*layer, "");
    }
  }

  void key_by_layer(const Layer& model) {
    const std::string_view ending = target_.generation == Generation::kKeras2 ? ":0" : "";
    std::set<const Layer*> seen;
    for (const auto& [role, outer] : model.sublayers) {
      if (!seen.insert(outer).second) continue;
      for (const auto& [layer, weight] : weights_within(*outer)) {
        const std::string scope = layer == outer ? outer->name : outer->name + '/' + layer->name;
        add(*weight, outer->name, fmt::format("{}/{}{}", scope, weight->name, ending));
      }
      for (const Layer* layer : layers_within(*outer)) add_extra_weights(*layer, outer->name);
    }
  }

  // TensorFlow.js names a weight after the scopes that are open while it is built.
  void key_by_name(const Layer& layer, const std::string& scope) {
    for (const keras::Weight& weight : layer.weights) add(weight, "", scope + '/' + weight.name);
    add_extra_weights(layer, "");
    int cells = 0;
    for (const auto& [role, part] : layer.sublayers) {
      key_by_name(*part, layer.is_model()           ? part->name
                         : role == "cells"          ? fmt::format("{}/RNNCell_{}", scope, cells++)
                         : role.ends_with("_layer") ? scope + '/' + part->name
                                                    : scope);
    }
  }

  WeightIndexMap places;

 private:
  struct Moved {
    StoredTensor tensor;
    size_t place = 0;  // in the source
  };

  [[noreturn]] static void fail_to_move(const Layer& layer, std::string_view what) {
    fail_with_cause(layer.name, Code::kUnsupportedOp,
                    "`{}` ({}): Trueshape cannot move its {} to this format", layer.name,
                    layer.class_name, what);
  }

  void add(const keras::Weight& weight, const std::string& group, std::string name) {
    const Moved& moved = values_.at(&weight);
    places.emplace(moved.place, target_.weights.size());
    target_.weights.push_back({group, std::move(name), moved.tensor});
  }

  // The weights of a class that Trueshape does not know keep their names.
  void add_extra_weights(const Layer& written, const std::string& group) {
    const auto original = originals_.find(&written);
    if (original == originals_.end() || written.is_model() || written.is_traced()) return;
    for (const size_t place : original->second->extra_weights) {
      if (source_.keys == WeightKeys::kByPath || target_.keys == WeightKeys::kByPath)
        fail_to_move(written, "weights");
      const keras::StoredWeight& weight = source_.weights[place];
      target_.weights.push_back(
          {group, weight.name.substr(0, weight.name.rfind(':')), weight.tensor});
    }
  }

  void move_attachments(const Layer& written, const Layer& original) {
    if (original.is_model()) return;
    const std::string folder = keras::canonical_path("assets/" + original.path) + '/';
    for (const auto& [path, contents] : source_.attachments) {
      const std::string canonical = keras::canonical_path(path);
      if (!canonical.starts_with(folder)) continue;
      if (target_.keys != WeightKeys::kByPath) fail_to_move(original, "vocabulary");
      target_.attachments.push_back(
          {fmt::format("assets/{}/{}", written.path, canonical.substr(folder.size())), contents});
    }
  }

  const keras::Document& source_;
  const LayerSources& sources_;
  keras::Document& target_;
  std::map<const Layer*, const Layer*> originals_;
  std::map<const keras::Weight*, Moved> values_;
};

}  // namespace

WeightIndexMap move_weights(const keras::Document& source, const Layer& model,
                            const LayerSources& sources, keras::Document& target) {
  const keras::Architecture written(target);
  WeightMover mover(source, sources, target);
  mover.pair(written.model(), model);
  if (target.keys == WeightKeys::kByPath) mover.key_by_path(written.model());
  if (target.keys == WeightKeys::kByLayer) mover.key_by_layer(written.model());
  if (target.keys == WeightKeys::kByName) mover.key_by_name(written.model(), "");
  return std::move(mover.places);
}

}  // namespace trueshape::converting

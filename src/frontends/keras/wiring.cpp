#include "frontends/keras/wiring.h"

#include <algorithm>
#include <map>
#include <set>

#include "frontends/keras/layer_definition.h"
#include "frontends/keras/settings.h"

namespace trueshape::keras {
namespace {

// How a file points at a tensor: [layer, which of its calls, which of its outputs].
struct Reference {
  std::string layer;
  int64_t node = 0;
  int64_t index = 0;
  // Keras 3's tensors count a layer's calls from zero. Bare lists may not; see `note`.
  bool counts_from_zero = false;
};

using Argument = Nested<Reference>;

struct Node {
  const Layer* layer = nullptr;
  std::vector<Argument> arguments;
  Argument keywords;
};

bool is_reference(const Json& json) {
  if (!json.is_array()) return false;
  const Json::Array& items = json.as_array();
  return (items.size() == 3 || items.size() == 4) && items[0].is_string() &&
         items[1].is_integer() && (items[2].is_integer() || items[1] == Json(-1));
}

Argument reference_in(const Json& json, bool counts_from_zero) {
  if (json.at(0) == Json("_CONSTANT_VALUE")) return {.constant = json.at(2)};
  return {.leaf = Reference{json.at(0).as_string(), json.at(1).as_integer(),
                            json.at(2).as_integer(), counts_from_zero}};
}

Argument read_argument(const Json& wrapped) {
  // Only tuples are unwrapped, because the wrappers of arrays and tensors hold the dtype.
  const Json& json = wrapped["class_name"] == Json("__tuple__") ? unwrapped(wrapped) : wrapped;
  if (json["class_name"] == Json("__keras_tensor__")) {
    return reference_in(unwrapped(json.at("config").at("keras_history")), true);
  }
  if (is_reference(json)) return reference_in(json, false);

  Argument argument;
  if (json.is_array()) {
    for (const Json& item : json.as_array()) argument.items.push_back(read_argument(item));
  } else if (json.is_object()) {
    for (const auto& [key, value] : json.as_object()) argument.keys.push_back(key);
    std::ranges::sort(argument.keys);
    for (const std::string& key : argument.keys) argument.items.push_back(read_argument(json[key]));
  }
  if (!std::ranges::all_of(argument.items, &Argument::is_constant)) return argument;
  if (!json.is_array()) return {.constant = json};
  Json::Array constants;
  for (Argument& item : argument.items) constants.push_back(std::move(item.constant));
  return {.constant = std::move(constants)};
}

Argument read_keywords(const Json& json) {
  Argument keywords;
  if (json.is_null()) return keywords;
  for (const auto& [key, value] : json.as_object()) {
    keywords.keys.push_back(key);
    keywords.items.push_back(read_argument(value));
  }
  return keywords;
}

// Keras 2 repeats a call's keywords after each tensor of its first argument.
const Json& trailing_keywords(const Json& json) {
  static const Json none;
  if (is_reference(json)) return json.as_array().size() == 4 ? json.at(3) : none;
  if (json.is_array() && !json.as_array().empty()) return trailing_keywords(json.at(0));
  if (json.is_object() && !json.as_object().empty()) {
    return trailing_keywords(json.as_object().front().second);
  }
  return none;
}

Node read_node(const Layer& layer, const Json& json) {
  Node node{.layer = &layer};
  if (json.contains("args") && json.contains("kwargs")) {
    for (const Json& argument : unwrapped(json["args"]).as_array()) {
      node.arguments.push_back(read_argument(argument));
    }
    node.keywords = read_keywords(json["kwargs"]);
    return node;
  }
  // A lone tensor is stored as a list of one, except for the layers that stand for functions.
  const bool lone = json.is_array() && json.as_array().size() == 1 && is_reference(json.at(0)) &&
                    !definition_of(layer.class_name).call.wraps_function;
  node.arguments.push_back(read_argument(lone ? json.at(0) : json));
  node.keywords = read_keywords(trailing_keywords(json));
  return node;
}

class WiringReader {
 public:
  WiringReader(const Json& config, const std::vector<Sublayer>& layers)
      : inputs_(read_argument(config.at("input_layers"))),
        outputs_(read_argument(config.at("output_layers"))) {
    for (size_t i = 0; i < layers.size(); ++i) add(*layers[i].layer, config["layers"].at(i));
    for (const Reference& output : outputs_.flatten()) note(output);
    for (const Node& node : nodes_) {
      for (const Reference& reference : references_of(node)) note(reference);
    }
  }

  Wiring read() {
    const std::vector<size_t> order = topological_order();
    std::vector<size_t> position(order.size());
    for (size_t i = 0; i < order.size(); ++i) position[order[i]] = i;
    const auto source = [&](const Reference& reference) {
      return Source{position[resolve(reference)], static_cast<size_t>(reference.index)};
    };

    Wiring wiring{.inputs = inputs_.map(source), .outputs = outputs_.map(source)};
    for (const size_t index : order) {
      const Node& node = nodes_[index];
      Call call{.layer = node.layer, .keywords = node.keywords.map(source)};
      for (const Argument& argument : node.arguments)
        call.arguments.push_back(argument.map(source));
      wiring.calls.push_back(std::move(call));
    }
    if (wiring.outputs.is_constant()) fail(Code::kBadFile, "a model has no outputs");
    return wiring;
  }

 private:
  struct Calls {
    size_t first = 0;  // in `nodes_`
    int64_t count = 0;
    bool skips_zero = false;
  };

  void add(const Layer& layer, const Json& description) {
    const size_t first = nodes_.size();
    if (layer.is_input()) {
      nodes_.push_back({.layer = &layer});
    } else {
      for (const Json& node : description.at("inbound_nodes").as_array()) {
        nodes_.push_back(read_node(layer, node));
      }
    }
    const Calls calls{first, static_cast<int64_t>(nodes_.size() - first), false};
    const Json& name = description["name"];
    if (!calls_.emplace(name.is_string() ? name.as_string() : layer.name, calls).second) {
      fail(Code::kBadFile, "a model has two layers named `{}`", layer.name);
    }
  }

  static std::vector<Reference> references_of(const Node& node) {
    std::vector<Reference> references = node.keywords.flatten();
    for (const Argument& argument : node.arguments) {
      for (Reference& reference : argument.flatten()) references.push_back(std::move(reference));
    }
    return references;
  }

  // Works out whether references to a nested model number its calls from 1. A functional model
  // counts its own definition as call zero. Whether a Sequential does so depends on the version and
  // on how it was built, so that is detected from a reference that is one too high.
  void note(const Reference& reference) {
    const auto found = calls_.find(reference.layer);
    if (found == calls_.end() || reference.counts_from_zero) return;
    Calls& calls = found->second;
    if (calls.count == 0 || !nodes_[calls.first].layer->is_model()) return;
    calls.skips_zero |= reference.node == calls.count ||
                        nodes_[calls.first].layer->kind == Layer::Kind::kFunctional;
  }

  size_t resolve(const Reference& reference) const {
    const auto found = calls_.find(reference.layer);
    if (found == calls_.end()) {
      fail(Code::kBadFile, "the model reads from `{}`, but has no such layer", reference.layer);
    }
    const Calls& calls = found->second;
    const bool skips = calls.skips_zero && !reference.counts_from_zero && reference.node > 0;
    const int64_t node = skips ? reference.node - 1 : reference.node;
    if (node < 0 || node >= calls.count || reference.index < 0) {
      fail(Code::kBadFile, "the model reads output {} of call {} of `{}`, which has {}",
           reference.index, reference.node, reference.layer, count_of(calls.count, "call"));
    }
    return calls.first + node;
  }

  // Stays as close to the file's order as the wiring allows.
  std::vector<size_t> topological_order() const {
    std::vector<std::vector<size_t>> readers(nodes_.size());
    std::vector<size_t> waiting(nodes_.size());
    for (size_t i = 0; i < nodes_.size(); ++i) {
      for (const Reference& reference : references_of(nodes_[i])) {
        readers[resolve(reference)].push_back(i);
        ++waiting[i];
      }
    }
    std::set<size_t> ready;
    for (size_t i = 0; i < nodes_.size(); ++i) {
      if (waiting[i] == 0) ready.insert(i);
    }
    std::vector<size_t> order;
    while (!ready.empty()) {
      order.push_back(ready.extract(ready.begin()).value());
      for (const size_t reader : readers[order.back()]) {
        if (--waiting[reader] == 0) ready.insert(reader);
      }
    }
    for (size_t i = 0; i < nodes_.size(); ++i) {
      if (waiting[i] > 0) fail(Code::kBadFile, "`{}` depends on a cycle", nodes_[i].layer->name);
    }
    return order;
  }

  Argument inputs_;
  Argument outputs_;
  std::vector<Node> nodes_;
  std::map<std::string, Calls> calls_;
};

}  // namespace

Wiring read_wiring(const Json& config, const std::vector<Sublayer>& layers) {
  return WiringReader(config, layers).read();
}

Wiring chain(const Layer& input, const std::vector<Sublayer>& layers) {
  Wiring wiring{.calls = {{.layer = &input}}, .inputs = {Source{0}}};
  for (const auto& [role, layer] : layers) {
    if (layer->is_input()) continue;
    wiring.calls.push_back({.layer = layer, .arguments = {{Source{wiring.calls.size() - 1}}}});
  }
  wiring.outputs = {Source{wiring.calls.size() - 1}};
  return wiring;
}

}  // namespace trueshape::keras

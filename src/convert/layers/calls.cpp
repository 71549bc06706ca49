#include "convert/layers/calls.h"

#include "core/base/function_ref.h"
#include "core/base/word_list.h"
#include "frontends/keras/layer_definition.h"
#include "frontends/tensorflow/flat_graph.h"
#include "frontends/tensorflow/op_table.h"

namespace trueshape::converting {
namespace {

using keras::Call;
using keras::Source;
using keras::Wiring;
using Argument = keras::Nested<Source>;

// Removes and returns a keyword argument. The result is null if there is no such keyword.
Argument take(Argument& keywords, std::string_view key) {
  const auto position = std::ranges::find(keywords.keys, key) - keywords.keys.begin();
  if (position == std::ssize(keywords.keys)) return {};
  Argument taken = std::move(keywords.items[position]);
  keywords.keys.erase(keywords.keys.begin() + position);
  keywords.items.erase(keywords.items.begin() + position);
  return taken;
}

void put(Argument& keywords, std::string key, Argument value) {
  if (value.is_none()) return;
  keywords.keys.push_back(std::move(key));
  keywords.items.push_back(std::move(value));
}

Argument list_of(const std::vector<Source>& sources) {
  Argument list;
  for (const Source source : sources) list.items.push_back({source});
  return list;
}

// Keras 3 takes a recurrent layer's initial states by keyword. The other generations take them in a
// list after the input.
void translate_states(Call& call, Generation target) {
  std::vector<Source> tensors = call.arguments[0].flatten();
  for (const Source state : take(call.keywords, "initial_state").flatten())
    tensors.push_back(state);
  if (tensors.size() < 2) return;
  call.arguments[0] = target == Generation::kKeras3 ? Argument{tensors[0]} : list_of(tensors);
  if (target == Generation::kKeras3)
    put(call.keywords, "initial_state", list_of({tensors.begin() + 1, tensors.end()}));
}

std::vector<Source> sources_of(const Call& call) {
  Argument all{.items = call.arguments};
  all.items.push_back(call.keywords);
  return all.flatten();
}

// A depth-first walk from the outputs. It uses an explicit stack, since chains can be long.
void walk(const Wiring& wiring, FunctionRef<void(size_t)> enter, FunctionRef<void(size_t)> leave) {
  std::vector<bool> is_seen(wiring.calls.size());
  std::vector<std::pair<size_t, bool>> stack;  // a call, and whether its sources are done
  const auto push = [&](const std::vector<Source>& sources) {
    for (const Source source : sources | std::views::reverse)
      stack.emplace_back(source.call, false);
  };
  push(wiring.inputs.flatten());
  push(wiring.outputs.flatten());
  while (!stack.empty()) {
    const auto [call, is_done] = stack.back();
    stack.pop_back();
    if (is_done) leave(call);
    if (is_seen[call]) continue;
    is_seen[call] = true;
    enter(call);
    stack.emplace_back(call, true);
    push(sources_of(wiring.calls[call]));
  }
}

Json to_json(const Argument& argument, FunctionRef<Json(Source)> spell) {
  if (argument.leaf) return spell(*argument.leaf);
  if (argument.is_constant()) return argument.constant;
  Json json = argument.keys.empty() ? Json(Json::Array()) : Json(Json::Object());
  for (size_t i = 0; i < argument.items.size(); ++i) {
    (argument.keys.empty() ? json.as_array().emplace_back() : json.member(argument.keys[i])) =
        to_json(argument.items[i], spell);
  }
  return json;
}

Json keywords_to_json(const Argument& keywords, FunctionRef<Json(Source)> spell) {
  return keywords.items.empty() ? Json::Object() : to_json(keywords, spell);
}

}  // namespace

void translate_call(Call& call, GenerationChange generation_change, bool keeps_mode) {
  const Layer& layer = *call.layer;
  if (layer.is_input()) return;
  Argument given = std::exchange(call.keywords, {});
  for (const char* first : {"inputs", "sequences", "query"}) {
    if (call.arguments.empty() && !given[first].is_none())
      call.arguments.push_back(take(given, first));
  }
  const keras::CallProperties& properties = definition_of(layer).call;
  const std::vector<std::string_view> later = tensorflow::words_of(properties.later_parameters);
  if (call.arguments.empty() || call.arguments.size() > later.size() + 1) {
    throw Error(unsupported_in(layer, "the way that it is called", generation_change.to));
  }
  for (size_t i = 1; i < call.arguments.size(); ++i)
    put(given, std::string(later[i - 1]), call.arguments[i]);
  call.arguments.resize(1);

  for (size_t i = 0; i < given.keys.size(); ++i) {
    // Keras 3 records masks as arguments, whereas the other generations pass them implicitly.
    const bool is_implied = generation_change.from == Generation::kKeras3 &&
                            is_among(given.keys[i], "mask query_mask value_mask key_mask");
    if (!is_implied && (keeps_mode || given.keys[i] != "training"))
      put(call.keywords, given.keys[i], given.items[i]);
  }
  if (properties.is_recurrent) translate_states(call, generation_change.to);
  if (generation_change.to == Generation::kTfjs && !call.keywords.flatten().empty()) {
    throw Error(unsupported_in(layer, "tensors that are passed by keyword", generation_change.to));
  }
}

std::vector<size_t> needed_calls(const Wiring& wiring) {
  std::vector<size_t> calls;
  walk(wiring, [](size_t) {}, [&](size_t call) { calls.push_back(call); });
  return calls;
}

// The layers furthest from an output come first. Ties keep the order of the walk.
std::vector<const Layer*> layers_in_order(const Wiring& wiring) {
  std::vector<const Layer*> layers;
  std::map<const Layer*, int> layer_depths;
  std::vector<size_t> calls;
  const auto meet = [&](size_t call) {
    if (layer_depths.try_emplace(wiring.calls[call].layer).second)
      layers.push_back(wiring.calls[call].layer);
  };
  walk(wiring, meet, [&](size_t call) { calls.push_back(call); });

  std::vector<int> call_depths(wiring.calls.size());
  for (const size_t call : calls | std::views::reverse) {
    int& depth = layer_depths[wiring.calls[call].layer];
    depth = std::max(depth, call_depths[call]);
    for (const Source source : sources_of(wiring.calls[call])) {
      call_depths[source.call] = std::max(call_depths[source.call], depth + 1);
    }
  }
  std::ranges::stable_sort(layers, std::greater(),
                           [&](const Layer* layer) { return layer_depths[layer]; });
  return layers;
}

std::string reserve_name(const std::string& stem, std::set<std::string>& names) {
  std::string name = stem;
  for (int n = 1; !names.insert(name).second; ++n) name = fmt::format("{}_{}", stem, n);
  return name;
}

WiringWriter::WiringWriter(const Wiring& wiring, Generation generation)
    : wiring_(wiring), generation_(generation) {
  std::map<const Layer*, int64_t> counts;
  for (const Call& call : wiring.calls) numbers_.push_back(counts[call.layer]++);
}

Json::Array WiringWriter::reference(Source source, Place place) const {
  const Layer& layer = *wiring_.calls[source.call].layer;
  // A nested model may count its own definition as its first call.
  const bool is_functional = layer.kind == Layer::Kind::kFunctional;
  const bool has_input =
      layer.is_model() && layer.config["layers"].at(0)["class_name"] == Json("InputLayer");
  const bool skips = generation_ == Generation::kKeras3 ? is_functional && place == Place::kEndpoint
                                                        : is_functional || has_input;
  return {layer.name, numbers_[source.call] + (skips ? 1 : 0), source.index.value_or(0)};
}

Json WiringWriter::keras3_node(const Call& call) const {
  // Keras reads only a tensor's `keras_history`, so the shape and the dtype are placeholders.
  const auto tensor = [&](Source source) -> Json {
    const Json::Object config = {{"shape", Json::Array()},
                                 {"dtype", "float32"},
                                 {"keras_history", reference(source, Place::kArgument)}};
    return Json::Object{{"class_name", "__keras_tensor__"}, {"config", config}};
  };
  Json::Array arguments;
  for (const Argument& argument : call.arguments) arguments.push_back(to_json(argument, tensor));
  return Json::Object{{"args", arguments}, {"kwargs", keywords_to_json(call.keywords, tensor)}};
}

// The format of Keras 2 and TensorFlow.js, which repeats the keywords after each input tensor.
Json WiringWriter::listed_node(const Call& call) const {
  const Json keywords = keywords_to_json(
      call.keywords, [&](Source source) { return reference(source, Place::kArgument); });
  const auto tensor = [&](Source source) {
    Json::Array listed = reference(source, Place::kArgument);
    listed.push_back(keywords);
    return listed;
  };
  const auto constant = [&](const Argument& argument) {
    return Json::Array{"_CONSTANT_VALUE", -1, argument.constant, keywords};
  };
  const Argument& first = call.arguments.at(0);
  if (first.is_constant()) return constant(first);
  if (definition_of(*call.layer).call.wraps_function) {
    Argument marked = first;
    for (Argument& item : marked.items) {
      if (item.is_constant()) item.constant = constant(item);
    }
    return to_json(marked, tensor);
  }
  const bool keeps_structure = !first.leaf && generation_ != Generation::kTfjs;
  return to_json(keeps_structure ? first : list_of(first.flatten()), tensor);
}

Json WiringWriter::inbound_nodes(const Layer& layer) const {
  Json::Array nodes;
  for (const Call& call : wiring_.calls) {
    if (call.layer != &layer || layer.is_input()) continue;
    nodes.push_back(generation_ == Generation::kKeras3 ? keras3_node(call) : listed_node(call));
  }
  return nodes;
}

Json WiringWriter::endpoints(const Argument& sources) const {
  const std::vector<Source> flat = sources.flatten();
  const bool keeps_keys = !sources.keys.empty() && generation_ != Generation::kTfjs;
  const bool is_bare = flat.size() == 1 && generation_ == Generation::kKeras3;
  return to_json(keeps_keys ? sources
                 : is_bare  ? Argument{flat[0]}
                            : list_of(flat),
                 [&](Source source) { return reference(source, Place::kEndpoint); });
}

}  // namespace trueshape::converting

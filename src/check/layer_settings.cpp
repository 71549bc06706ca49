#include "check/layer_settings.h"

#include "check/analysis.h"
#include "check/trace.h"
#include "core/base/fail.h"
#include "core/base/suggest.h"
#include "frontends/keras/lower.h"

namespace trueshape::checking {
namespace {

// Each trial lowers the whole model again.
constexpr size_t kMostTrials = 48;

// One of the layers in a configuration.
struct Entry {
  std::string class_name;
  Json* config = nullptr;
  // Nested models may each have a layer of this name. The entry is then for the first.
  bool is_name_shared = false;
};
using Entries = std::map<std::string, Entry, std::less<>>;

void collect_entries(Json& layer, Entries& entries) {
  if (!layer["class_name"].is_string() || !layer["config"].is_object()) return;
  Json& config = layer.member("config");
  if (config["name"].is_string()) {
    const auto [entry, is_new] = entries.emplace(config["name"].as_string(),
                                                 Entry{layer["class_name"].as_string(), &config});
    entry->second.is_name_shared = !is_new;
  }
  if (!config["layers"].is_array()) return;
  for (Json& inner : config.member("layers").as_array()) collect_entries(inner, entries);
}

// The values that someone may have meant instead of `value`.
std::vector<Json> alternatives(std::string_view key, const Json& value) {
  const auto each = [&](int64_t number) {
    return value.is_array() ? Json(Json::Array(value.as_array().size(), number)) : Json(number);
  };
  if (key == "strides" || key == "pool_size" || key == "size") return {each(1), each(2)};
  if (key == "dilation_rate") return {each(1)};
  if (key == "padding" && value.is_string()) return {"same", "valid"};
  if (key == "data_format") return {"channels_last"};
  if (key == "axis") return {each(-1)};
  if (key == "keepdims" || key == "return_sequences") return {false, true};
  return {};
}

struct Edit {
  std::string layer;
  std::string key;
  Json value;
  // The number of similar layers that have the new value, minus the number that have the old.
  int support = 0;
};

int support_for(const Entries& entries, const Entry& edited, std::string_view key,
                const Json& value) {
  int support = 0;
  for (const auto& [name, entry] : entries) {
    const Json& config = *entry.config;
    if (entry.class_name != edited.class_name || entry.config == edited.config ||
        config["kernel_size"] != (*edited.config)["kernel_size"]) {
      continue;
    }
    if (config[key] == value) ++support;
    if (config[key] == (*edited.config)[key]) --support;
  }
  return support;
}

// The layers that lead to the fault, nearest first. If the failing layer has several operands, the
// error lies on one of their branches, so the layers upstream of all of them are left out.
std::vector<std::string> suspects_of(const Graph& graph, const Fault& fault) {
  std::map<OriginId, size_t, std::greater<>> ways;
  size_t operands = 0;
  for (const Value operand : graph.origins()[fault.origin].inputs) {
    if (!operand || operand.is_constant()) continue;
    ++operands;
    std::set<OriginId, std::greater<>> upstream = {operand.node().origin};
    // The set is in descending order, so the loop also visits the earlier origins that it inserts.
    for (const OriginId id : upstream) {
      ++ways[id];
      for (const Value input : graph.origins()[id].inputs) {
        if (input && input.node().origin < id) upstream.insert(input.node().origin);
      }
    }
  }
  std::vector<std::string> names = {graph.origins()[fault.origin].name};
  for (const auto& [id, count] : ways) {
    if (operands == 1 || count < operands) names.push_back(graph.origins()[id].name);
  }
  return names;
}

std::vector<Edit> edits_to_try(const Entries& entries, const std::vector<std::string>& suspects) {
  std::vector<Edit> edits;
  for (const std::string& name : suspects) {
    const auto entry = entries.find(name);
    if (entry == entries.end()) continue;
    for (const auto& [key, value] : entry->second.config->as_object()) {
      for (const Json& other : alternatives(key, value)) {
        if (other != value)
          edits.push_back({name, key, other, support_for(entries, entry->second, key, other)});
      }
    }
  }
  std::ranges::stable_sort(edits, std::greater(),
                           [](const Edit& edit) { return std::clamp(edit.support, -1, 1); });
  edits.resize(std::min(edits.size(), kMostTrials));
  return edits;
}

bool fixes_fault(const keras::Document& edited, const Program& program, const Fault& fault) {
  try {
    return is_fixed_in(keras::lower(edited, program.options()).program, program, fault);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void blame_layer_setting(const ModelFile& model, const Program& program, const Fault& fault,
                         bool has_other_fix, Finding& finding) {
  if (!model.as<keras::Document>()) return;
  keras::Document document = *model.as<keras::Document>();
  Entries entries;
  collect_entries(document.model, entries);
  const bool is_join = program.graph().origins()[fault.origin].inputs.size() > 1;
  for (const Edit& edit : edits_to_try(entries, suspects_of(program.graph(), fault))) {
    if (has_other_fix && !is_join && edit.support <= 0) return;
    Json& setting = entries[edit.layer].config->member(edit.key);
    const Json original = std::exchange(setting, edit.value);
    if (fixes_fault(document, program, fault)) {
      finding.code = Code::kShapeMismatch;
      blame_layer(finding, program.graph(), edit.layer);
      // An action finds its layer by name, so only a person can follow advice on a shared name.
      finding.suggestions = {
          entries[edit.layer].is_name_shared
              ? suggest("change the `{}` of the first layer named `{}` from {} to {}", edit.key,
                        edit.layer, original.dump(), edit.value.dump())
              : suggest("{}", action::ChangeSetting{edit.layer, edit.key, edit.value.dump(),
                                                    original.dump()})};
      return;
    }
    setting = original;
  }
}

}  // namespace trueshape::checking

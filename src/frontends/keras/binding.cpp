#include "frontends/keras/binding.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

namespace trueshape::keras {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// Indices into Document::weights.
using Places = std::vector<size_t>;

// A layer's weight that has to be matched with a stored tensor.
struct Slot {
  Weight* weight = nullptr;
  bool trainable = false;
  // The names of the layers around it, outermost first, with its own layer's last.
  std::vector<std::string_view> scopes;
  bool filled = false;
};

void gather_slots(Layer& layer, std::vector<std::string_view> scopes,
                  std::unordered_set<const Layer*>& seen, std::vector<Slot>& slots) {
  if (!seen.insert(&layer).second) return;
  scopes.push_back(layer.name);
  const auto first = std::ssize(slots);
  for (const Sublayer& sublayer : layer.sublayers)
    gather_slots(*sublayer.layer, scopes, seen, slots);
  auto place = layer.lists_own_weights_last() ? slots.end() : slots.begin() + first;
  for (Weight& weight : layer.weights)
    place = slots.insert(place, {&weight, layer.trainable && weight.learnt, scopes}) + 1;
}

// The slots of `layer` and its sublayers, in the order of `weights_within`.
std::vector<Slot> slots_of(Layer& layer) {
  std::unordered_set<const Layer*> seen;
  std::vector<Slot> slots;
  gather_slots(layer, {}, seen, slots);
  if (layer.trainable) std::ranges::stable_partition(slots, &Slot::trainable);
  return slots;
}

// TensorFlow makes a name unique by appending "_1", "_2" and so on.
std::string_view without_counter(std::string_view name) {
  const size_t last = name.find_last_not_of("0123456789");
  const bool counted = last != kNowhere && last + 1 < name.size() && name[last] == '_';
  return counted ? name.substr(0, last) : name;
}

// The kind of weight that a key names, as Keras 3 calls it. For example,
// "block/conv/depthwise_kernel_1:0" gives "kernel".
std::string_view sort_of(std::string_view key) {
  key = key.substr(key.rfind('/') + 1);
  key = without_counter(key.substr(0, key.find(':')));
  return key == "depthwise_kernel" ? "kernel" : key;
}

// Every run of consecutive folders in a key, outermost and longest first. Runs are needed because a
// layer's name may contain slashes.
std::vector<std::string_view> scopes_in(std::string_view key) {
  constexpr size_t kMostFolders = 32;
  std::vector<size_t> starts = {0};
  for (size_t i = 0; i < key.size() && starts.size() <= kMostFolders; ++i) {
    if (key[i] == '/') starts.push_back(i + 1);
  }
  std::vector<std::string_view> scopes;
  for (size_t first = 0; first + 1 < starts.size(); ++first) {
    for (size_t end = starts.size() - 1; end > first; --end) {
      scopes.push_back(key.substr(starts[first], starts[end] - 1 - starts[first]));
    }
  }
  return scopes;
}

// A stored weight that has to be matched with a slot.
struct Candidate {
  size_t place = 0;
  std::string_view sort;
  std::vector<std::string_view> scopes;
};

// Counts the slot's enclosing layers that the candidate's key names, apart from the outermost layer
// and recurrent cells.
size_t closeness(const Slot& slot, const Candidate& candidate) {
  return std::count_if(slot.scopes.begin() + 1, slot.scopes.end(), [&](std::string_view scope) {
    return !scope.ends_with("_cell") &&
           std::ranges::find(candidate.scopes, scope) != candidate.scopes.end();
  });
}

bool is_in_order(const std::vector<Slot>& slots, const std::vector<Candidate>& candidates) {
  std::unordered_set<std::string_view> sorts;
  for (const Slot& slot : slots) sorts.insert(sort_of(slot.weight->name));
  return std::ranges::equal(slots, candidates, [&](const Slot& slot, const Candidate& candidate) {
    return candidate.sort == sort_of(slot.weight->name) || !sorts.contains(candidate.sort);
  });
}

// Assigns each stored weight of a layer to one slot. The candidates are indexed, because a nested
// model may have thousands of them.
class UnboundWeights {
 public:
  explicit UnboundWeights(const std::vector<Candidate>& all) : all_(all), is_taken_(all.size()) {
    for (size_t i = all.size(); i-- > 0;) {
      of_sort_[all[i].sort].push_back(i);
      for (const std::string_view scope : all[i].scopes) naming_[scope].push_back(i);
    }
  }

  // Fills the slot with the first candidate of the highest closeness(), if that is above zero.
  void fill_by_name(Slot& slot) {
    const std::string_view sort = sort_of(slot.weight->name);
    size_t best = 0;
    size_t best_closeness = 0;
    // Go outward from the innermost layer. A candidate that has not been seen yet has a closeness
    // of at most `left`, so the search can stop early.
    for (size_t left = slot.scopes.size() - 1; left > 0 && left >= best_closeness; --left) {
      if (slot.scopes[left].ends_with("_cell")) continue;
      for (const size_t i : naming_[slot.scopes[left]]) {
        if (is_taken_[i] || all_[i].sort != sort) continue;
        const size_t found = closeness(slot, all_[i]);
        if (found > best_closeness || (found == best_closeness && i < best))
          std::tie(best, best_closeness) = std::pair(i, found);
      }
    }
    if (best_closeness > 0) fill(slot, best);
  }

  void fill_in_order(Slot& slot) {
    std::vector<size_t>& waiting = of_sort_[sort_of(slot.weight->name)];
    while (!waiting.empty() && is_taken_[waiting.back()]) waiting.pop_back();
    if (!slot.filled && !waiting.empty()) fill(slot, waiting.back());
  }

  bool is_taken(size_t candidate) const { return is_taken_[candidate]; }

 private:
  void fill(Slot& slot, size_t candidate) {
    slot.weight->stored.push_back(all_[candidate].place);
    slot.filled = true;
    is_taken_[candidate] = true;
  }

  const std::vector<Candidate>& all_;
  std::vector<bool> is_taken_;
  // The candidates by kind of weight and by scope. Each list runs from the last to the first.
  std::unordered_map<std::string_view, std::vector<size_t>> of_sort_;
  std::unordered_map<std::string_view, std::vector<size_t>> naming_;
};

// Matches the stored weights of one layer of the outermost model with its slots.
void bind_group(const Document& document, Layer& layer, const Places& places) {
  std::vector<Slot> slots = slots_of(layer);
  std::vector<Candidate> candidates;
  for (const size_t place : places) {
    const std::string& key = document.weights[place].name;
    candidates.push_back({place, sort_of(key), scopes_in(key)});
  }
  // Keras matches weights by position alone, so the names in an .h5 file may be stale or
  // meaningless.
  if (document.keys == WeightKeys::kByLayer && is_in_order(slots, candidates)) {
    for (size_t i = 0; i < slots.size(); ++i) slots[i].weight->stored.push_back(places[i]);
    return;
  }
  // Match first by the sublayer names in the keys, and then match the rest in order.
  UnboundWeights unclaimed(candidates);
  for (Slot& slot : slots) unclaimed.fill_by_name(slot);
  for (Slot& slot : slots) unclaimed.fill_in_order(slot);
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (!unclaimed.is_taken(i)) layer.extra_weights.push_back(candidates[i].place);
  }
}

void bind_by_layer(const Document& document, Layer& model) {
  std::unordered_map<std::string_view, Places> groups;
  std::vector<std::string_view> names;
  for (size_t i = 0; i < document.weights.size(); ++i) {
    Places& group = groups[document.weights[i].group];
    if (group.empty()) names.push_back(document.weights[i].group);
    group.push_back(i);
  }
  // A user's class may not have saved its name, and a subclassed model names its layers anew. Keras
  // itself matches the groups by position.
  const bool lacks_names =
      model.is_traced() || std::ranges::any_of(model.sublayers, [](const Sublayer& part) {
        return part.layer->is_traced() && !part.layer->config.contains("name");
      });
  size_t next = 0;
  for (const auto& [role, layer] : model.sublayers) {
    if (!lacks_names) {
      bind_group(document, *layer, groups[layer->name]);
    } else if (!weights_within(*layer).empty() && next < names.size()) {
      bind_group(document, *layer, groups[names[next++]]);
    }
  }
}

// A key goes to the model's top-level layer that is, or contains, the first layer that the key
// names.
void bind_by_name(const Document& document, Layer& model) {
  std::unordered_map<std::string_view, const Layer*> owners;
  for (const auto& [role, layer] : model.sublayers) owners.emplace(layer->name, layer);
  for (const auto& [role, layer] : model.sublayers) {
    for (const Layer* inner : layers_within(*layer)) owners.emplace(inner->name, layer);
  }
  const auto owner_of = [&](std::string_view key) -> const Layer* {
    for (const std::string_view scope : scopes_in(key)) {
      if (const auto found = owners.find(scope); found != owners.end()) return found->second;
    }
    return nullptr;
  };

  std::unordered_map<const Layer*, Places> groups;
  for (size_t i = 0; i < document.weights.size(); ++i) {
    groups[owner_of(document.weights[i].name)].push_back(i);
  }
  for (const auto& [role, layer] : model.sublayers) {
    bind_group(document, *layer, groups[layer]);
  }
  model.extra_weights = groups[nullptr];
}

// Binds the weights of `layer` and its sublayers, and removes them from `unbound`.
void take_paths(Layer& layer, std::map<std::string, size_t>& unbound,
                std::unordered_set<const Layer*>& seen) {
  if (!seen.insert(&layer).second || layer.kind == Layer::Kind::kOperation) return;
  for (const Sublayer& sublayer : layer.sublayers) take_paths(*sublayer.layer, unbound, seen);
  for (Weight& weight : layer.weights) {
    for (const std::string& path : weight.paths) {
      if (auto entry = unbound.extract(canonical_path(path)))
        weight.stored.push_back(entry.mapped());
    }
  }
  const std::string folder = layer.path.empty() ? "" : canonical_path(layer.path) + '/';
  auto entry = unbound.lower_bound(folder);
  while (entry != unbound.end() && entry->first.starts_with(folder)) {
    layer.extra_weights.push_back(entry->second);
    entry = unbound.erase(entry);
  }
}

void bind_by_path(const Document& document, Layer& model) {
  std::map<std::string, size_t> unbound;
  for (size_t i = 0; i < document.weights.size(); ++i) {
    unbound.emplace(canonical_path(document.weights[i].name), i);
  }
  std::unordered_set<const Layer*> seen;
  take_paths(model, unbound, seen);
}

}  // namespace

void bind_weights(const Document& document, Layer& model) {
  if (document.keys == WeightKeys::kByLayer) {
    bind_by_layer(document, model);
  } else if (document.keys == WeightKeys::kByName) {
    bind_by_name(document, model);
  } else {
    bind_by_path(document, model);
  }
}

std::string canonical_path(std::string_view path) {
  std::string canonical;
  for (size_t start = 0; start < path.size();) {
    const size_t end = std::min(path.find_first_of("/\\", start), path.size());
    std::string_view folder = path.substr(start, end - start);
    start = end + 1;
    if (folder.starts_with('_')) folder.remove_prefix(1);
    if (folder == "layer_checkpoint_dependencies" || folder == "pipeline_layers") folder = "layers";
    if (!canonical.empty()) canonical += '/';
    canonical += folder;
  }
  return canonical;
}

}  // namespace trueshape::keras

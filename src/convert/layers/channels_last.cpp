#include "convert/layers/channels_last.h"

#include "frontends/keras/layer_definition.h"
#include "frontends/keras/layers/new_layer.h"

namespace trueshape::converting {
namespace {

using keras::Call;
using keras::Channels;
using keras::Source;
using keras::Wiring;

// A tensor's layout, in which the model's `axis` is moved to the end. An `axis` of 0 means no move.
struct Layout {
  int axis = 0;
  int rank = 0;

  bool is_moved() const { return axis > 0; }
  // Where the model's axis `own` now is.
  int place_of(int own) const { return own == axis ? rank - 1 : own > axis ? own - 1 : own; }
  auto operator<=>(const Layout&) const = default;
};

bool says_channels_first(const Layer& layer) {
  return layer.config["data_format"] == Json("channels_first");
}

bool slides_over_first_channels(const Layer& layer) {
  const bool is_fixed = definition_of(layer).axes.channels == Channels::kFixed;
  return says_channels_first(layer) && !is_fixed && !ends_in_softmax(layer);
}

bool normalises(const Layer& layer) {
  return definition_of(layer).axes.channels == Channels::kByStatisticsAxis;
}

class Rewirer {
 public:
  Rewirer(const Wiring& wiring, const Graph& lowered, std::deque<Layer>& storage)
      : old_(wiring), storage_(storage) {
    for (const Call& call : wiring.calls) ++uses_[call.layer];
    for (const Origin& origin : lowered.origins()) {
      for (const Value input : origin.inputs)
        ranks_[origin.name].insert(input.is_opaque() ? 0 : input.rank());
    }
  }

  Wiring rewire() {
    for (const Call& call : old_.calls) add(call);
    new_.inputs = old_.inputs.map([&](Source source) { return laid_out(source, {}); });
    new_.outputs = old_.outputs.map([&](Source source) { return as_output(source); });
    return std::move(new_);
  }

 private:
  struct Result {
    size_t call = 0;
    Layout layout;
  };

  // The rank shared by all the layer's operands in all its calls, or 0 if they differ.
  int rank_of(const Layer& layer) const {
    const auto found = ranks_.find(layer.name);
    return found != ranks_.end() && found->second.size() == 1 ? *found->second.begin() : 0;
  }

  // The layout in which the call should get its operands.
  Layout layout_for(const Call& call) const {
    const Layer& layer = *call.layer;
    const int rank = rank_of(layer);
    if (layer.kind != Layer::Kind::kBuiltIn || rank < 3 || call.arguments.size() != 1 ||
        !call.keywords.flatten().empty()) {
      return {};
    }
    if (slides_over_first_channels(layer)) return {1, rank};
    const int axis = static_cast<int>((sole_axis(layer).value_or(0) + rank) % rank);
    if (normalises(layer)) return axis > 0 && axis < rank - 1 ? Layout{axis, rank} : Layout();
    const keras::AxisProperties& axes = definition_of(layer).axes;
    // A layer's `axis` can change only if it is called once, since its calls share that setting.
    const bool can_follow = axes.is_elementwise(layer) || (axes.channels == Channels::kByAxis &&
                                                           axis > 0 && uses_.at(&layer) == 1);
    for (const Source source : call.arguments[0].flatten()) {
      if (can_follow && results_[source.call].layout.is_moved())
        return results_[source.call].layout;
    }
    return {};
  }

  // One copy serves all the calls of a layer.
  Layer& copy_of(const Layer& layer) {
    Layer*& copy = copies_[&layer];
    if (!copy) copy = &storage_.emplace_back(layer);
    return *copy;
  }

  void add(const Call& call) {
    const Layer& layer = *call.layer;
    const Layout layout = layout_for(call);
    const auto given = [&](Source source) { return laid_out(source, layout); };
    Call added{.layer = &layer, .keywords = call.keywords.map(given)};
    for (const auto& argument : call.arguments) added.arguments.push_back(argument.map(given));
    if (layout.is_moved() && says_channels_first(layer)) {
      copy_of(layer).config.member("data_format") = "channels_last";
    } else if (const std::optional<int64_t> axis = sole_axis(layer); axis && layout.is_moved()) {
      copy_of(layer).config.member("axis") =
          layout.place_of(static_cast<int>((*axis + layout.rank) % layout.rank));
    }
    // as_output may rename the layer later, so all its calls must already point to the copy.
    if (layer.kind == Layer::Kind::kBuiltIn && !layer.is_input()) added.layer = &copy_of(layer);
    const bool flattens =
        definition_of(layer).axes.flattens && layer.config["keepdims"] != Json(true);
    results_.push_back({new_.calls.size(), flattens ? Layout() : layout});
    new_.calls.push_back(std::move(added));
  }

  // The new wiring's tensor for `source` in the `wanted` layout. Adds a Permute layer if needed.
  Source laid_out(Source source, Layout wanted) {
    const auto [call, given] = results_[source.call];
    if (given == wanted) return {call, source.index};
    const auto [known, is_new] =
        permutes_.try_emplace({source.call, source.index.value_or(0), wanted}, new_.calls.size());
    if (!is_new) return {known->second, 0};
    const int rank = std::max(given.rank, wanted.rank);
    Json::Array order(rank - 1);
    for (int own = 1; own < rank; ++own) {
      order[(wanted.is_moved() ? wanted.place_of(own) : own) - 1] =
          given.is_moved() ? given.place_of(own) : own;
    }
    const std::string name = fmt::format("{}_channels_{}", old_.calls[source.call].layer->name,
                                         wanted.is_moved() ? "last" : "first");
    const auto [class_name, config] = keras::new_layer::permute(name, order);
    Layer& permute =
        storage_.emplace_back(Layer{.name = name, .class_name = class_name, .config = config});
    copies_[&permute] = &permute;
    new_.calls.push_back({&permute, {{Source{call, source.index}}}});
    return {known->second, 0};
  }

  // Losses and callers identify an output by its layer's name, so the last Permute takes that name.
  Source as_output(Source source) {
    const Source restored = laid_out(source, {});
    if (!results_[source.call].layout.is_moved()) return restored;
    const Layer& layer = *old_.calls[source.call].layer;
    if (Layer& inner = copy_of(layer); inner.name == layer.name) {
      inner.name += "_channels_last";
      copy_of(*new_.calls[restored.call].layer).name = layer.name;
    }
    return restored;
  }

  const Wiring& old_;
  std::deque<Layer>& storage_;
  Wiring new_;
  std::vector<Result> results_;  // of each old call
  std::map<const Layer*, int> uses_;
  std::map<const Layer*, Layer*> copies_;
  std::map<std::string, std::set<int>> ranks_;
  std::map<std::tuple<size_t, size_t, Layout>, size_t> permutes_;
};

}  // namespace

bool has_channels_first(const Layer& model) {
  return std::ranges::any_of(keras::layers_within(model), [](const Layer* layer) {
    const int64_t axis = normalises(*layer) ? sole_axis(*layer).value_or(-1) : -1;
    return says_channels_first(*layer) || axis == 1 || axis < -1;
  });
}

Wiring put_channels_last(const Wiring& wiring, const Graph& lowered, std::deque<Layer>& storage) {
  return Rewirer(wiring, lowered, storage).rewire();
}

}  // namespace trueshape::converting

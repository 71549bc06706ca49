// Layers that run cells along a sequence.
#include <algorithm>

#include "core/ops/control/scan.h"
#include "core/ops/control/state.h"
#include "frontends/keras/layers/cells.h"
#include "frontends/keras/layers/common.h"
#include "frontends/keras/recurrent_state.h"

namespace trueshape::keras {
namespace {

// The cells of a recurrent layer, or of a stack of cells, in the order that they are applied.
std::vector<LayerCall> cells_of(const LayerCall& call) {
  call.config.ignore({"cell", "cells"});
  const Layer& layer = call.layer();
  std::vector<LayerCall> cells;
  for (const auto& [role, part] : layer.sublayers) {
    if (layer.kind != Layer::Kind::kBuiltIn || (role != "cell" && role != "cells")) continue;
    for (const LayerCall& cell : cells_of(call.part(*part))) cells.push_back(cell);
  }
  if (cells.empty()) cells.push_back(call);
  return cells;
}

// Cells work on [steps, batch, spatial axes..., features]. This class converts between that layout
// and the user's.
class Layout {
 public:
  Layout(const LayerCall& call, const LayerCall& cell)
      : rank_(3 + spatial_rank(cell.layer())),
        is_time_major_(call.config.flag("time_major")),
        is_channels_first_(is_channels_first(cell)) {}

  int rank() const { return rank_; }
  int time_axis() const { return is_time_major_ ? 0 : 1; }

  Value sequence_in(Value x) const {
    return ops::move_axis(is_channels_first_ ? ops::move_axis(x, 2, -1) : x, time_axis(), 0);
  }
  Value sequence_out(Value x) const {
    return ops::move_axis(is_channels_first_ ? ops::move_axis(x, -1, 2) : x, 0, time_axis());
  }
  Value state_in(Value x) const { return is_channels_first_ ? ops::to_channels_last(x) : x; }
  Value state_out(Value x) const { return is_channels_first_ ? ops::to_channels_first(x) : x; }

  Value mask_in(Value mask) const {
    require_min_rank(mask, 2, "the mask");
    while (mask.rank() < rank_) mask = ops::expand_dims(mask, -1);
    require_rank(mask, rank_, "the mask");
    return sequence_in(ops::cast(mask, DType::kBool));
  }

 private:
  int rank_;
  bool is_time_major_;
  bool is_channels_first_;
};

// The states that a layer is given, if any, handed to its cells one after another.
class GivenStates {
 public:
  GivenStates(const LayerCall& call, Values states, const Layout& layout)
      : left_(std::move(states)),
        count_(std::ssize(left_)),
        is_last_cell_first_(call.generation() == Generation::kTfjs),
        layout_(layout) {}

  bool empty() const { return count_ == 0; }

  Values take(const Cell& cell) {
    Graph& graph = cell.input_projection.graph();
    const DType dtype = cell.input_projection.dtype();
    if (empty()) return Values(cell.state_count, ops::full(graph, dtype, cell.state_shape, 0));
    if (std::ssize(left_) < cell.state_count) fail_count("few");
    const auto first = is_last_cell_first_ ? left_.end() - cell.state_count : left_.begin();
    Values states(first, first + cell.state_count);
    left_.erase(first, first + cell.state_count);
    for (Value& state : states) state = conformed(state, cell);
    return states;
  }

  // Adds a cell's last states to `all`, in the order that they were given in.
  void put(const Values& states, Values& all) const {
    auto place = is_last_cell_first_ ? all.begin() : all.end();
    for (const Value state : states) place = all.insert(place, layout_.state_out(state)) + 1;
  }

  void require_all_taken() const {
    if (!left_.empty()) fail_count("many");
  }

 private:
  [[noreturn]] void fail_count(std::string_view excess) const {
    fail(Code::kShapeMismatch, "it is given {}, which is too {} for its cell",
         count_of(count_, "initial state"), excess);
  }

  Value conformed(Value state, const Cell& cell) const {
    if (state.is_opaque()) state = with_rank(state, layout_.rank() - 1);
    require_rank(state, layout_.rank() - 1, "an initial state");
    state = layout_.state_in(ops::cast(state, cell.input_projection.dtype()));
    for (int axis = 0; axis < state.rank(); ++axis) {
      state.graph().require_equal(state.dim(axis), cell.state_shape[axis],
                                  axis == 0 ? "an initial state has a batch of {0}, not {1}"
                                            : "an initial state has size {0}, but needs {1}");
    }
    return ops::reshape(state, cell.state_shape);
  }

  Values left_;
  int64_t count_;
  bool is_last_cell_first_;
  Layout layout_;
};

// The variables in which a stateful layer keeps a cell's states from one batch to the next.
class StatefulVariables {
 public:
  StatefulVariables(const LayerCall& call, const Layer& owner, const Cell& cell) : call_(call) {
    const std::optional<Extents> extents = static_extents(cell.state_shape);
    if (!call.config.flag("stateful") || !extents) return;  // a free size occurs only in checks
    const DType dtype = cell.input_projection.dtype();
    const StoredTensor zeros(dtype, *extents, [=] { return Tensor(dtype, *extents); });
    for (int i = 0; i < cell.state_count; ++i) {
      variables_.push_back(call.graph().add_variable(
          {.key = recurrent_state_key(owner.path, i), .initial = zeros, .changes = true}));
    }
  }

  // Chooses the initial states. Given states override the saved ones, except that Keras 2 prefers
  // the saved states once any of them is nonzero.
  Values recall(Values states, bool are_given) const {
    if (variables_.empty() ||
        (are_given && !call_.release().has(trait::kPrefersRememberedStates))) {
      return states;
    }
    Values kept;
    for (const VariableId id : variables_) kept.push_back(ops::read_variable(call_.graph(), id));
    if (!are_given) return kept;
    const Value all = ops::concat(kept, 0);
    const Value is_used =
        ops::reduce(ops::Reduce::Function::kAny, ops::not_equal(all, 0), ops::all_axes(all));
    for (size_t i = 0; i < kept.size(); ++i) states[i] = ops::select(is_used, kept[i], states[i]);
    return states;
  }

  void keep(const Values& states) const {
    for (size_t i = 0; i < variables_.size(); ++i) {
      ops::write_variable(variables_[i], ops::stop_gradient(states[i]));
    }
  }

 private:
  const LayerCall& call_;
  std::vector<VariableId> variables_;
};

// What a masked step outputs. Such a step never changes the states.
enum class Filler : uint8_t { kZero, kPreviousOutput, kState };

struct Pass {
  Value mask;
  Filler filler = Filler::kState;
  bool goes_backwards = false;
};

struct RnnResult {
  Value outputs;  // in the order of the input's steps, if they were asked for
  Value last_output;
  Values states;
};

RnnResult run_cell(const Cell& cell, Values states, const Pass& pass, bool keeps_outputs) {
  const bool carries_output = pass.mask && pass.filler != Filler::kState;
  const size_t output_index = carries_output ? states.size() : 0;
  ops::Scanned first = {std::move(states), {cell.input_projection}};
  if (pass.mask) first.sequences.push_back(pass.mask);
  if (carries_output) first.states.push_back(ops::zeros_like(first.states[0]));

  ops::Scanned last = ops::scan(
      cell.input_projection.dim(0), first, pass.goes_backwards, [&](const ops::Scanned& now) {
        Values next = cell.step(now.sequences[0], now.states);
        if (carries_output) next.push_back(next[0]);
        for (int i = 0; pass.mask && i < std::ssize(next); ++i) {
          const bool is_zeroed = i == cell.state_count && pass.filler == Filler::kZero;
          const Value otherwise = is_zeroed ? ops::scalar_like(next[i], 0) : now.states[i];
          next[i] = ops::select(now.sequences[1], next[i], otherwise);
        }
        return ops::Scanned{next, Values(keeps_outputs ? 1 : 0, next[output_index])};
      });
  const Value last_output = last.states[output_index];
  last.states.resize(cell.state_count);
  return {keeps_outputs ? last.sequences[0] : Value(), last_output, std::move(last.states)};
}

// What a recurrent layer is called with.
struct Feed {
  Value sequence;
  Value mask;
  Values states;
  bool only_passes_mask_on = false;
};

Feed feed_of(const LayerCall& call) {
  const std::string_view keyword = call.keyword("sequences").is_none() ? "inputs" : "sequences";
  const std::vector<MaskedValue> inputs = call.argument(0, keyword).flatten();
  if (inputs.empty()) fail(Code::kBadFile, "it is called without a tensor");
  const Value mask = call.mask();
  Feed feed = {inputs[0].value, mask ? mask : inputs[0].mask};
  std::vector<MaskedValue> states(inputs.begin() + 1, inputs.end());
  if (states.empty()) states = call.argument(1, "initial_state").flatten();
  for (const MaskedValue& state : states) feed.states.push_back(state.value);
  feed.only_passes_mask_on = call.release().has(trait::kWithholdsMaskBesideStates) &&
                             !states.empty() && call.keyword("mask").flatten().empty();
  return feed;
}

// How a layer is used: alone, or as one half of a Bidirectional.
enum class Role : uint8_t { kAlone, kForwardHalf, kBackwardHalf };

Filler filler_of(const LayerCall& call, Role role, bool starts_at_zero) {
  const bool is_asked = call.config.flag("zero_output_for_mask");
  if (call.generation() == Generation::kTfjs) return Filler::kState;
  if (role == Role::kAlone ? is_asked : call.config.flag("return_sequences")) return Filler::kZero;
  return starts_at_zero ? Filler::kState : Filler::kPreviousOutput;
}

// The output, followed by the last states if the layer returns them.
std::vector<MaskedValue> run_rnn(const LayerCall& call, const Feed& feed, Role role) {
  call.config.ignore({"use_cudnn"});
  const bool returns_sequences = call.config.flag("return_sequences");
  const bool returns_states = call.config.flag("return_state");
  const std::vector<LayerCall> cells = cells_of(call);
  const Layout layout(call, cells.front());
  Pass pass = {feed.mask && !feed.only_passes_mask_on ? layout.mask_in(feed.mask) : Value(),
               filler_of(call, role, feed.states.empty() && !call.config.flag("stateful")),
               call.config.flag("go_backwards")};
  call.config.ignore({"stateful", "unroll"});
  // When it unrolls a backward pass, Keras zeroes the outputs afterwards with a mask that it has
  // not reversed.
  const bool zeroes_late = pass.mask && pass.filler == Filler::kZero && pass.goes_backwards &&
                           returns_sequences && call.config.flag("unroll");
  if (zeroes_late) pass.filler = Filler::kPreviousOutput;

  GivenStates given(call, feed.states, layout);
  const Value x = with_rank(feed.sequence, layout.rank(), call.dtype());
  RnnResult rnn_result = {layout.sequence_in(x)};
  // TensorFlow.js may be passed a mask that is too long. It uses the first steps of the mask, or
  // the last steps when it goes backwards.
  if (pass.mask && call.generation() == Generation::kTfjs) {
    const Dim steps = rnn_result.outputs.dim(0);
    pass.mask =
        ops::narrow(pass.mask, 0, pass.goes_backwards ? pass.mask.dim(0) - steps : 0, steps);
  }
  Values last_states;
  for (const LayerCall& part : cells) {
    require_rank(rnn_result.outputs, 3 + spatial_rank(part.layer()), "a cell's input");
    const Cell cell = make_cell(part, ops::cast(rnn_result.outputs, part.dtype()));
    const StatefulVariables memory(call, part.layer(), cell);
    rnn_result = run_cell(cell, memory.recall(given.take(cell), !given.empty()), pass,
                          returns_sequences || &part != &cells.back());
    memory.keep(rnn_result.states);
    given.put(rnn_result.states, last_states);
    part.config.reject_unread();
  }
  given.require_all_taken();

  std::vector<MaskedValue> outputs = {{layout.state_out(rnn_result.last_output)}};
  if (returns_sequences) {
    Value y = rnn_result.outputs;
    if (zeroes_late) y = ops::select(ops::reverse(pass.mask, 0), y, 0);
    if (pass.goes_backwards != (role == Role::kBackwardHalf)) y = ops::reverse(y, 0);
    outputs[0] = {layout.sequence_out(y), call.mask_after_steps(feed.mask)};
  }
  for (size_t i = 0; returns_states && i < last_states.size(); ++i) {
    outputs.push_back({last_states[i]});
  }
  return outputs;
}

Result one_or_list(const std::vector<MaskedValue>& masked_values) {
  return masked_values.size() == 1 ? Result(masked_values[0]) : Result(masked_values);
}

Result recurrent(const LayerCall& call) {
  return one_or_list(run_rnn(call, feed_of(call), Role::kAlone));
}

// One step of a cell that a model calls itself: its output, and then its states.
Result single_step(const LayerCall& call) {
  const std::vector<LayerCall> cells = cells_of(call);
  const Layout layout(call, cells.front());
  Values states;
  for (const MaskedValue& state : call.argument(1, "states").flatten())
    states.push_back(state.value);
  GivenStates given(call, std::move(states), layout);
  Value x = layout.state_in(with_rank(call.float_input(), layout.rank() - 1));
  Values next_states;
  for (const LayerCall& part : cells) {
    require_rank(x, 2 + spatial_rank(part.layer()), "a cell's input");
    const Cell cell = make_cell(part, ops::expand_dims(x, 0));
    const Values next = cell.step(ops::squeeze(cell.input_projection, {0}), given.take(cell));
    given.put(next, next_states);
    x = next[0];
  }
  given.require_all_taken();
  std::vector<MaskedValue> outputs = {{layout.state_out(x)}};
  for (const Value state : next_states) outputs.push_back({state});
  return outputs;
}

std::vector<MaskedValue> run_half(const LayerCall& call, Feed feed, Role role) {
  const bool is_forward = role == Role::kForwardHalf;
  const LayerCall half = call.part(is_forward ? "forward_layer" : "backward_layer");
  const auto middle = feed.states.begin() + std::ssize(feed.states) / 2;
  feed.states =
      is_forward ? Values(feed.states.begin(), middle) : Values(middle, feed.states.end());
  std::vector<MaskedValue> outputs = run_rnn(half, feed, role);
  if (const Json& regularizer = half.config["activity_regularizer"]; !regularizer.is_null()) {
    for (const MaskedValue& output : outputs) call.regularize(output.value, regularizer);
  }
  return outputs;
}

Value merged(const LayerCall& call, Value a, Value b) {
  const std::string mode = call.config.text("merge_mode");
  if (mode == "concat") return ops::concat({a, b}, -1);
  if (mode == "sum") return a + b;
  if (mode == "ave") return (a + b) / 2;
  if (mode == "mul") return a * b;
  call.config.reject("merge_mode");
}

Result bidirectional(const LayerCall& call) {
  call.config.ignore({"layer"});
  const Feed feed = feed_of(call);
  std::vector<MaskedValue> outputs = run_half(call, feed, Role::kForwardHalf);
  const std::vector<MaskedValue> backward = run_half(call, feed, Role::kBackwardHalf);
  outputs.insert(outputs.end(), backward.begin() + 1, backward.end());
  if (call.config.has("merge_mode")) {
    outputs[0].value = merged(call, outputs[0].value, backward[0].value);
  } else {
    outputs.insert(outputs.begin() + 1, backward[0]);
  }
  return one_or_list(outputs);
}

void cell_weights(WeightSpecs& specs) { specs.learnt("kernel").learnt("recurrent_kernel").bias(); }

SublayerSpecs own_cell(const Layer& layer, std::string_view class_name) {
  return {implied_layer(layer, "cell", class_name, to_snake_case(class_name))};
}

SublayerSpecs given_cell(const Layer& layer) { return {{"cell", layer.config.at("cell")}}; }

// Keras 2 and TensorFlow.js store one direction, and derive both when they load it.
SublayerSpecs both_directions(const Layer& layer) {
  Json forward = layer.config.at("layer");
  Json backward = layer.config["backward_layer"];
  if (backward.is_null()) {
    backward = forward;
    backward.erase("shared_object_id");
    Json& go_backwards = backward.member("config").member("go_backwards");
    go_backwards = !keras::is_on(go_backwards);
  }
  const auto directed = [](std::string_view direction, Json description) {
    Json& name = description.member("config").member("name");
    if (name.is_string() && !name.as_string().starts_with(direction)) {
      name = fmt::format("{}_{}", direction, name.as_string());
    }
    return SublayerSpec{fmt::format("{}_layer", direction), std::move(description)};
  };
  return {directed("forward", std::move(forward)), directed("backward", std::move(backward))};
}

// TensorFlow.js and early Keras imply reset_after=False without storing it. The default has changed
// since, so the setting is made explicit.
LayerDescriptions translate_gru(const Layer&, LayerDescription own,
                                GenerationChange generation_change) {
  if (generation_change.to != Generation::kTfjs && !own.config.contains("reset_after"))
    own.config.member("reset_after") = false;
  return {std::move(own)};
}

void translate_gru_weights(const Layer& layer, GenerationChange generation_change,
                           std::vector<StoredTensor>& weights) {
  const double gates = activation_gain(layer, generation_change, "recurrent_activation");
  scale_weights(weights, {gates, gates, activation_gain(layer, generation_change)});
}

void translate_lstm_weights(const Layer& layer, GenerationChange generation_change,
                            std::vector<StoredTensor>& weights) {
  // An LSTM also applies its activation to the cell state, which no weight can rescale.
  if (activation_gain(layer, generation_change) != 1)
    throw Error(unsupported_in(layer, "its `hard_sigmoid`", generation_change.to));
  const double gates = activation_gain(layer, generation_change, "recurrent_activation");
  scale_weights(weights, {gates, gates, 1, gates});
}

Value sequence_mask_in_tfjs(const Layer& layer, const std::vector<MaskedValue>& inputs) {
  const Json& config =
      layer.config.contains("layer") ? layer.config["layer"]["config"] : layer.config;
  return config["return_sequences"] == Json(true) ? inputs.front().mask : Value();
}

constexpr CallProperties kCellCall = {.later_parameters = "states"};
constexpr CallProperties kRecurrentCall = {.later_parameters = "initial_state",
                                           .is_recurrent = true};
constexpr TfjsProperties kRecurrentInTfjs = {.output_mask = sequence_mask_in_tfjs,
                                             .takes_shared_mask = true};
constexpr VersionProperties kGruVersions = {.lacked = {kNoSeedInKeras2},
                                            .translate = translate_gru,
                                            .translate_weights = translate_gru_weights};
constexpr VersionProperties kLstmVersions = {.lacked = {kNoSeedInKeras2},
                                             .translate_weights = translate_lstm_weights};

}  // namespace

LayerDefinitions recurrent_layers() {
  static constexpr LayerDefinition kLayers[] = {
      {.names = "Bidirectional",
       .expand = bidirectional,
       .sublayers = both_directions,
       .masks = {.keywords = "mask"},
       .call = kRecurrentCall,
       .tfjs = kRecurrentInTfjs},
      {.names = "ConvLSTM1D ConvLSTM2D ConvLSTM3D",
       .expand = recurrent,
       .sublayers = [](const Layer& layer) { return own_cell(layer, "ConvLSTMCell"); },
       .masks = {.keywords = "mask"},
       .call = kRecurrentCall,
       .axes = {.channels = Channels::kFixed},  // its channels come after time
       .versions = kLstmVersions,
       .tfjs = kRecurrentInTfjs},
      {.names = "GRU",
       .expand = recurrent,
       .sublayers = [](const Layer& layer) { return own_cell(layer, "GRUCell"); },
       .masks = {.keywords = "mask"},
       .call = kRecurrentCall,
       .versions = kGruVersions,
       .tfjs = kRecurrentInTfjs},
      {.names = "LSTM",
       .expand = recurrent,
       .sublayers = [](const Layer& layer) { return own_cell(layer, "LSTMCell"); },
       .masks = {.keywords = "mask"},
       .call = kRecurrentCall,
       .versions = kLstmVersions,
       .tfjs = kRecurrentInTfjs},
      {.names = "RNN",
       .expand = recurrent,
       .sublayers = given_cell,
       .masks = {.keywords = "mask"},
       .call = kRecurrentCall,
       .versions = {.lacked = {kNoSeedInKeras2}},
       .tfjs = kRecurrentInTfjs},
      {.names = "SimpleRNN",
       .expand = recurrent,
       .sublayers = [](const Layer& layer) { return own_cell(layer, "SimpleRNNCell"); },
       .masks = {.keywords = "mask"},
       .call = kRecurrentCall,
       .versions = {.lacked = {kNoSeedInKeras2}},
       .tfjs = kRecurrentInTfjs},

      // These two are their own cells.
      {.names = "CuDNNGRU",
       .expand = recurrent,
       .weights = cell_weights,
       .cell = gru_cell,
       .versions = {.only_in = Generation::kKeras2}},
      {.names = "CuDNNLSTM",
       .expand = recurrent,
       .weights = cell_weights,
       .cell = lstm_cell,
       .versions = {.only_in = Generation::kKeras2}},

      // Cells. All but the convolutional one can also be called by themselves, for one step.
      {.names = "ConvLSTMCell ConvLSTM1DCell ConvLSTM2DCell ConvLSTM3DCell",
       .weights = cell_weights,
       .cell = conv_lstm_cell,
       .call = kCellCall,
       .versions = kLstmVersions},
      {.names = "GRUCell",
       .expand = single_step,
       .weights = cell_weights,
       .cell = gru_cell,
       .call = kCellCall,
       .versions = kGruVersions},
      {.names = "LSTMCell",
       .expand = single_step,
       .weights = cell_weights,
       .cell = lstm_cell,
       .call = kCellCall,
       .versions = kLstmVersions},
      {.names = "SimpleRNNCell",
       .expand = single_step,
       .weights = cell_weights,
       .cell = simple_cell,
       .call = kCellCall,
       .versions = {.lacked = {kNoSeedInKeras2}}},
      {.names = "StackedRNNCells",
       .expand = single_step,
       .sublayers = [](const Layer& layer) { return listed_layers(layer, "cells"); },
       .versions = {.lacked = {kNoSeedInKeras2}}},
  };
  return kLayers;
}

}  // namespace trueshape::keras

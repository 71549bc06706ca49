#include "frontends/keras/lower.h"

#include <algorithm>
#include <charconv>
#include <unordered_map>
#include <unordered_set>

#include "core/base/places.h"
#include "core/base/suggest.h"
#include "frontends/keras/declarations.h"
#include "frontends/keras/lowering.h"

namespace trueshape::keras {
namespace {

// A tensor that the user asked for by a layer's name.
struct Request {
  std::string name;
  const Layer* layer = nullptr;
  const Layer* outermost = nullptr;  // the top-level layer that is, or contains, `layer`
  std::optional<size_t> index;       // if empty, all of the layer's outputs
  std::optional<size_t> call;        // of a shared layer, if not its first
};

// The layer called `name` among those that `model` calls, or else in a model nested in it.
std::optional<Request> find_layer(const Layer& model, std::string_view name) {
  for (const Call& call : model.wiring.calls) {
    if (call.layer->name == name) return Request{.layer = call.layer, .outermost = call.layer};
  }
  for (const auto& [role, inner] : model.sublayers) {
    if (model.is_traced() && inner->name == name)
      return Request{.layer = inner, .outermost = inner};
  }
  for (const auto& [role, nested] : model.sublayers) {
    if (!nested->is_model() && !nested->is_traced()) continue;
    const std::string scope = nested->name + '/';
    const std::string_view inner_name = name.starts_with(scope) ? name.substr(scope.size()) : name;
    if (const auto inner = find_layer(*nested, inner_name)) {
      return Request{.layer = inner->layer, .outermost = nested};
    }
  }
  return std::nullopt;
}

// The dictionary key of each leaf, or an empty string for one that has none of its own.
template <class Leaf>
std::vector<std::string> keys_of(const Nested<Leaf>& sources) {
  if (sources.leaf) return {""};
  std::vector<std::string> keys;
  for (size_t i = 0; i < sources.items.size(); ++i) {
    const bool is_keyed = !sources.keys.empty() && sources.items[i].leaf;
    for (const std::string& key : keys_of(sources.items[i])) {
      keys.push_back(is_keyed ? sources.keys[i] : key);
    }
  }
  return keys;
}

class ModelLowering {
 public:
  ModelLowering(const Document& document, Lowered& lowered)
      : lowering_(document, lowered),
        lowered_(lowered),
        options_(lowered.program.options()),
        model_(lowered.architecture->model()),
        wiring_(model_.wiring),
        needed_(wiring_.calls.size(), true),
        results_(wiring_.calls.size()) {
    for (const Feed& feed : options_.feeds) feeds_.emplace(feed.name, &feed);
  }

  void run() {
    if (wiring_.calls.empty()) fail_without_wiring();
    if (!options_.outputs.empty()) index_names();
    std::vector<Request> requests;
    requests.reserve(options_.outputs.size());
    for (const std::string& name : options_.outputs) requests.push_back(resolve(name));
    mark_needed(requests);
    add_inputs();
    lowering_.run(wiring_, needed_, {options_.training, options_.training}, results_);
    if (requests.empty()) model_.is_traced() ? add_traced_outputs() : add_own_outputs();
    for (const Request& request : requests) add_requested_outputs(request);
    lowering_.finish();
  }

 private:
  // A subclass of Model has no wiring unless it has been traced and has seen data.
  [[noreturn]] void fail_without_wiring() {
    if (model_.is_traced()) {
      throw Error(at_layer(
          model_.name, model_.class_name,
          {.code = Code::kUnsupportedOp,
           .message = "it declares no inputs, and has no record of any",
           .help = "check it with data, or call it on a batch before you load or save it"}));
    }
    lowering_.invoke(model_, {});
    throw Error(lowering_.graph().faults().back().finding);
  }

  void index_names() {
    const std::vector<std::string> keys = keys_of(wiring_.outputs);
    const std::vector<Source> sources = wiring_.outputs.flatten();
    for (size_t i = 0; i < keys.size(); ++i) {
      if (keys[i].empty()) continue;
      const Source& source = sources[i];
      const Layer* layer = wiring_.calls[source.call].layer;
      named_.emplace(
          keys[i],
          Request{.layer = layer, .outermost = layer, .index = source.index, .call = source.call});
    }
    for (size_t i = 0; i < wiring_.calls.size(); ++i) {
      const Layer* layer = wiring_.calls[i].layer;
      named_.emplace(layer->name, Request{.layer = layer, .outermost = layer});
      first_calls_.emplace(layer, i);
    }
  }

  Request resolve(const std::string& name) const {
    const auto own = named_.find(name);
    std::optional<Request> request = own == named_.end() ? find_layer(model_, name) : own->second;
    const size_t colon = name.rfind(':');
    size_t index = 0;
    if (!request && colon != std::string::npos &&
        std::from_chars(&name[colon + 1], &name[name.size()], index).ec == std::errc()) {
      request = find_layer(model_, name.substr(0, colon));
      if (request) request->index = index;
    }
    if (!request) {
      throw Error({.code = Code::kOutputName,
                   .message = fmt::format("the model has no layer or output named `{}`", name),
                   .cause = name,
                   .suggestions = {suggest("{} lists its layers", action::RunInspect{})}});
    }
    request->name = name;
    if (model_.is_traced()) request->outermost = &model_;
    return *request;
  }

  const Feed* feed_for(const Layer& layer) const {
    const auto found = feeds_.find(layer.name);
    return found == feeds_.end() ? nullptr : found->second;
  }

  bool is_cut(const Call& call) const {
    return !call.layer->is_input() && feed_for(*call.layer) != nullptr;
  }

  // Marks the calls to lower. If no output is requested and no inner layer is fed, all calls are
  // needed, so that no added loss or unused input is lost.
  void mark_needed(const std::vector<Request>& requests) {
    if (requests.empty() &&
        std::ranges::none_of(wiring_.calls, [&](const Call& call) { return is_cut(call); }))
      return;
    needed_.assign(needed_.size(), false);
    const auto need = [&](const Nested<Source>& sources) {
      for (const Source& source : sources.flatten()) needed_[source.call] = true;
    };
    if (requests.empty()) need(wiring_.outputs);
    for (const Request& request : requests) {
      const auto first = first_calls_.find(request.outermost);
      if (first == first_calls_.end()) continue;
      needed_[request.call.value_or(first->second)] = true;
    }
    for (size_t i = needed_.size(); i-- > 0;) {
      const Call& call = wiring_.calls[i];
      if (!needed_[i] || is_cut(call)) continue;
      need(call.keywords);
      std::ranges::for_each(call.arguments, need);
    }
  }

  void add_inputs() {
    const std::vector<Source> inputs = wiring_.inputs.flatten();
    const std::vector<std::string> keys = keys_of(wiring_.inputs);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!needed_[inputs[i].call]) continue;
      InputDeclaration declared = declare_input(*wiring_.calls[inputs[i].call].layer);
      if (!keys[i].empty() && keys[i] != declared.name) declared.aliases.push_back(keys[i]);
      add_input(inputs[i].call, std::move(declared));
    }
    for (size_t i = 0; i < wiring_.calls.size(); ++i) {
      if (!needed_[i] || !is_cut(wiring_.calls[i])) continue;
      const Layer& layer = *wiring_.calls[i].layer;
      const DType given = feed_for(layer)->dtype;
      const bool is_real = given == DType::kUnknown || is_float(given);
      add_input(i, {.name = layer.name, .dtype = is_real ? DType::kFloat32 : given});
    }
  }

  void add_input(size_t call, InputDeclaration declared) {
    results_[call] = {MaskedValue{lowered_.program.add_input(std::move(declared))}};
  }

  // Keras names a subclassed model's outputs by their keys, or else by their positions.
  void add_traced_outputs() {
    const Operand& result = *results_.back();
    const std::vector<std::string> keys = keys_of(result);
    const std::vector<MaskedValue> outputs = result.flatten();
    for (size_t i = 0; i < outputs.size(); ++i)
      add_output({keys[i].empty() ? fmt::format("output_{}", i + 1) : keys[i]}, outputs[i]);
  }

  void add_own_outputs() {
    const std::vector<Source> sources = wiring_.outputs.flatten();
    const std::vector<std::string> keys = keys_of(wiring_.outputs);
    for (size_t i = 0; i < sources.size(); ++i) {
      const std::string& layer_name = wiring_.calls[sources[i].call].layer->name;
      for (const MaskedValue& output : gather({sources[i]}, results_).flatten()) {
        if (keys[i].empty()) {
          add_output({layer_name}, output);
        } else {
          add_output({keys[i], {layer_name}}, output);
        }
      }
    }
  }

  void add_requested_outputs(const Request& request) {
    const Operand* result =
        request.call ? &*results_[*request.call] : lowering_.first_result(*request.layer);
    // A nested model that failed as a whole has called none of its layers.
    const Operand found = result ? *result : Operand{MaskedValue{lowering_.graph().opaque()}};
    const std::vector<MaskedValue> outputs = found.flatten();
    if (!request.index || (found.leaf && found.leaf->value.is_opaque())) {
      for (const MaskedValue& output : outputs) add_output({request.name}, output);
    } else if (*request.index < outputs.size()) {
      add_output({request.name}, outputs[*request.index]);
    } else {
      fail_with_cause(request.name, Code::kOutputName, "there is no `{}`: `{}` has {}",
                      request.name, request.layer->name, count_of(std::ssize(outputs), "output"));
    }
  }

  // Further outputs of one layer are numbered, as Keras does it: "lstm", "lstm_1".
  void add_output(Port port, MaskedValue output) {
    const std::string stem = port.name;
    while (!output_names_.insert(port.name).second)
      port.name = fmt::format("{}_{}", stem, ++last_numbers_[stem]);
    port.value = output.value;
    lowered_.program.add_output(std::move(port));
    lowered_.output_masks.push_back(output.mask);
  }

  Lowering lowering_;
  Lowered& lowered_;
  const LowerOptions& options_;
  const Layer& model_;
  const Wiring& wiring_;
  std::vector<bool> needed_;
  Lowering::Results results_;
  std::unordered_map<std::string_view, const Feed*> feeds_;
  // Lookup tables for the outputs' keys and the top-level layers. Both are filled only if the
  // options choose outputs.
  std::unordered_map<std::string, Request> named_;
  std::unordered_map<const Layer*, size_t> first_calls_;
  std::unordered_set<std::string> output_names_;
  std::unordered_map<std::string, int> last_numbers_;  // the last suffix of each name
};

}  // namespace

Lowered lower(const Document& document, LowerOptions options) {
  if (Release(document).has(trait::kHasKeras1Configuration)) {
    fail_with_cause(document.file_name, Code::kUnsupportedOp,
                    "{} is from Keras {}; load it in Keras 2 and save it again", document.file_name,
                    document.keras_version);
  }
  return lower(document, std::make_unique<Architecture>(document), std::move(options));
}

Lowered lower(const Document& document, std::unique_ptr<const Architecture> architecture,
              LowerOptions options) {
  Lowered lowered{.program = Program(std::move(options)), .architecture = std::move(architecture)};
  if (std::optional<Finding> note_if_newer = Release(document).note_if_newer(document.file_name)) {
    lowered.program.graph().note(std::move(*note_if_newer));
  }
  try {
    ModelLowering(document, lowered).run();
  } catch (Error& error) {
    // An error that no layer has recorded comes from the wiring or from an input's declaration, so
    // the file is named as its cause.
    Finding& finding = error.finding();
    if (finding.cause.empty()) {
      finding.cause = document.file_name;
      finding.message = fmt::format("{}: {}", document.file_name, finding.message);
    }
    throw;
  }
  return lowered;
}

}  // namespace trueshape::keras

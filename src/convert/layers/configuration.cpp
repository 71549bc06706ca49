#include "convert/layers/configuration.h"

#include <charconv>

#include "convert/layers/calls.h"
#include "convert/layers/channels_last.h"
#include "convert/layers/lambdas/lambda_replacer.h"
#include "convert/layers/settings.h"
#include "convert/layers/substitutes.h"
#include "core/base/suggest.h"
#include "frontends/keras/declarations.h"
#include "frontends/keras/layer_definition.h"
#include "frontends/keras/lower.h"
#include "frontends/keras/release.h"

namespace trueshape::converting {
namespace {

using keras::Call;
using keras::FreeSizes;
using keras::Source;
using keras::Wiring;

FreeSizes free_sizes_in_tfjs(std::string_view class_name) {
  return keras::definition_of(class_name).tfjs.free_sizes;
}

Json describe(const Layer& layer) {
  return Json::Object{{"class_name", layer.class_name}, {"config", layer.config}};
}

std::vector<Source> find_output(const keras::Document& document, const Wiring& wiring,
                                const std::string& name) {
  if (const keras::Nested<Source>& keyed = wiring.outputs[name]; !keyed.is_none())
    return keyed.flatten();
  const size_t colon = name.rfind(':');
  const auto call = std::ranges::find(wiring.calls, name.substr(0, colon),
                                      [](const Call& each) { return each.layer->name; });
  if (call == wiring.calls.end()) {
    throw Error({.code = Code::kOutputName,
                 .message = fmt::format(
                     "`{}` is inside a nested model, where a model of layers cannot end", name),
                 .cause = name,
                 .suggestions = {suggest("a graph can: {}", action::Convert{Format::kSavedModel}),
                                 suggest("{}", action::Convert{Format::kTfjsGraphModel})}});
  }
  size_t first = 0;
  if (colon != std::string::npos) std::from_chars(&name[colon + 1], &name[name.size()], first);
  std::vector<Source> sources(keras::lower(document, {.outputs = {name}}).program.outputs().size());
  for (Source& source : sources)
    source = {static_cast<size_t>(call - wiring.calls.begin()), first++};
  return sources;
}

// The wiring reduced to `outputs` and the inputs that they need.
Wiring cut(const keras::Document& document, Wiring wiring,
           const std::vector<std::string>& outputs) {
  keras::Nested<Source> chosen;
  for (const std::string& name : outputs) {
    for (const Source source : find_output(document, wiring, name))
      chosen.items.push_back({source});
  }
  wiring.outputs = chosen;
  const std::vector<Source> inputs = std::exchange(wiring.inputs, {}).flatten();
  const std::vector<size_t> needed = needed_calls(wiring);
  for (const Source input : inputs) {
    if (std::ranges::count(needed, input.call) > 0) wiring.inputs.items.push_back({input});
  }
  return wiring;
}

// A Sequential cannot pass a mask by keyword, and holds no functions and no branches.
bool fits_a_sequential(const Wiring& wiring) {
  for (size_t i = 1; i < wiring.calls.size(); ++i) {
    const auto& [layer, arguments, keywords] = wiring.calls[i];
    const bool is_function =
        layer->kind == Layer::Kind::kOperation || definition_of(*layer).call.wraps_function;
    if (is_function || !keywords.is_none() || arguments.size() != 1 || !arguments[0].leaf ||
        arguments[0].leaf->call != i - 1) {
      return false;
    }
  }
  return true;
}

bool has_shapeless_input(const Wiring& wiring) {
  return std::ranges::any_of(wiring.calls, [](const Call& call) {
    return call.layer->is_input() && !keras::declare_input(*call.layer).shape;
  });
}

class Writer {
 public:
  // Without `lambdas`, those layers are kept.
  Writer(const keras::Document& source, Generation target, const LowerOptions& part,
         const MaskEdits& masks, LambdaReplacer* lambdas, Configuration& result)
      : source_(source),
        generation_change_{source.generation, target},
        part_(part),
        masks_(masks),
        lambdas_(lambdas),
        result_(result) {}

  Layer& write_model(const Layer& model, const LowerOptions& part = {}) {
    Wiring wiring = part.outputs.empty() ? model.wiring : cut(source_, model.wiring, part.outputs);
    if (generation_change_.to == Generation::kTfjs && has_channels_first(model))
      wiring = put_channels_last(wiring, lowered(), result_.reworked);
    if (lambdas_) wiring = lambdas_->replace_in(model, wiring);
    wiring = translate(model, std::move(wiring), part);
    const bool is_chain = !crops_free_sizes(model) && model.kind == Layer::Kind::kSequential &&
                          part.outputs.empty() && fits_a_sequential(wiring);
    if (lambdas_ && !is_chain && has_shapeless_input(wiring)) {
      throw Error(unsupported_in(model, "a Sequential with such a Lambda and no input shape",
                                 generation_change_.to));
    }
    Layer& written =
        layers_.emplace_back(Layer{.kind = is_chain ? model.kind : Layer::Kind::kFunctional,
                                   .name = model.name,
                                   .class_name = is_chain ? "Sequential" : "Functional"});
    written.config = Json::Object{{"name", model.name}, {"layers", Json::Array()}};
    Json::Array& listed = written.config.member("layers").as_array();
    if (is_chain) {
      for (const Call& call : wiring.calls) {
        const bool is_shapeless =
            call.layer->is_input() && !keras::declare_input(*call.layer).shape;
        if (!is_shapeless) listed.push_back(describe(*call.layer));
      }
      return written;
    }
    const WiringWriter spelling(wiring, generation_change_.to);
    for (const Layer* layer : layers_in_order(wiring)) {
      Json& description = listed.emplace_back(describe(*layer));
      description.member("name") = layer->name;
      description.member("inbound_nodes") = spelling.inbound_nodes(*layer);
    }
    written.config.member("input_layers") = spelling.endpoints(wiring.inputs);
    written.config.member("output_layers") = spelling.endpoints(wiring.outputs);
    return written;
  }

 private:
  bool is_from_lambda(const Layer& layer) const {
    return lambdas_ != nullptr && lambdas_->has_made(layer);
  }

  const Graph& lowered() {
    if (!lowered_) lowered_ = keras::lower(source_, part_).program;
    return lowered_->graph();
  }

  // TensorFlow.js computes a negative size when it crops a free size. Its Sequential rejects that,
  // and so does a Concatenate that compares the size with one that is still free.
  bool crops_free_sizes(const Layer& model) {
    const std::vector<const Layer*> layers = layers_within(model);
    const auto cropping = std::ranges::find_if(layers, [](const Layer* layer) {
      return free_sizes_in_tfjs(layer->class_name) == FreeSizes::kMadeNegative;
    });
    if (generation_change_.to != Generation::kTfjs || cropping == layers.end()) return false;
    const auto& origins = lowered().origins();
    const auto crop = std::ranges::find_if(origins, [](const Origin& origin) {
      return free_sizes_in_tfjs(origin.op) == FreeSizes::kMadeNegative && !origin.outputs.empty() &&
             !origin.outputs[0].is_opaque() &&
             !static_extents(std::span(origin.outputs[0].shape()).subspan(1));
    });
    const bool joins_images_later = std::any_of(crop, origins.end(), [](const Origin& origin) {
      return free_sizes_in_tfjs(origin.op) == FreeSizes::kCompared && !origin.outputs.empty() &&
             !origin.outputs[0].is_opaque() && origin.outputs[0].rank() == 4;
    });
    if (joins_images_later)
      throw Error(unsupported_in(**cropping, "cropping and joining images of free size",
                                 generation_change_.to));
    return crop != origins.end();
  }

  // The needed calls, as calls of the target's layers.
  Wiring translate(const Layer& model, Wiring wiring, const LowerOptions& part) {
    const bool keeps_modes = generation_change_.to != Generation::kTfjs &&
                             generation_change_.from != Generation::kTfjs &&
                             !keras::Release(source_).has(keras::trait::kOverridesCallsTraining);
    std::map<const Layer*, LayerDescription> functions;
    for (Call& call : wiring.calls) {
      if (generation_change_.is_idle() || is_from_lambda(*call.layer)) continue;
      if (const auto substitute = substitute_function(call)) functions[call.layer] = *substitute;
      if (call.layer->kind != Layer::Kind::kOperation)
        translate_call(call, generation_change_, keeps_modes);
    }
    std::vector<size_t> needed = needed_calls(wiring);
    std::ranges::sort(needed);
    for (size_t i = 0; i < wiring.calls.size(); ++i) {
      if (!std::ranges::binary_search(needed, i) && !is_from_lambda(*wiring.calls[i].layer))
        result_.drops_calls = true;
    }
    // TensorFlow.js finds a weight by its layer's name alone, however the models nest.
    std::set<std::string> own_names;
    std::set<std::string>& names =
        generation_change_.to == Generation::kTfjs ? all_names_ : own_names;

    Wiring written;
    std::map<const Layer*, std::vector<const Layer*>> chains;
    std::vector<size_t> places(wiring.calls.size());
    const auto moved = [&](Source source) { return Source{places[source.call], source.index}; };
    for (const size_t index : needed) {
      const Call& call = wiring.calls[index];
      std::vector<const Layer*>& chain = chains[call.layer];
      if (chain.empty()) {
        const auto function = functions.find(call.layer);
        chain = add_chain(*call.layer,
                          function != functions.end() ? std::vector{function->second}
                                                      : descriptions_of(*call.layer, part),
                          names);
        result_.sources[{&model, chain.back()->name}] = call.layer;
      }
      Call next{.keywords = call.keywords.map(moved)};
      for (const auto& argument : call.arguments) next.arguments.push_back(argument.map(moved));
      for (const Layer* layer : chain) {
        next.layer = layer;
        places[index] = written.calls.size();
        written.calls.push_back(std::exchange(next, {.arguments = {{Source{places[index], 0}}}}));
      }
    }
    written.inputs = wiring.inputs.map(moved);
    written.outputs = wiring.outputs.map(moved);
    return edit_masks(written, masks_, [&](const std::string& stem, LayerDescription description) {
      if (!description.config.contains("name"))
        description.config.member("name") = reserve_name(stem, names);
      return add_layer(Layer::Kind::kBuiltIn, description);
    });
  }

  const Layer* add_layer(Layer::Kind kind, const LayerDescription& description) {
    const auto& [class_name, config] = description;
    return &layers_.emplace_back(Layer{kind, config["name"].as_string(), class_name, config});
  }

  // Adds the layers that replace `source`. The last takes its name, so outputs keep their names.
  std::vector<const Layer*> add_chain(const Layer& source,
                                      std::vector<LayerDescription> descriptions,
                                      std::set<std::string>& names) {
    std::vector<const Layer*> chain;
    for (LayerDescription& description : descriptions) {
      const std::string stem =
          valid_name(source.name) + (&description == &descriptions.back() ? "" : "_before");
      description.config.member("name") = reserve_name(stem, names);
      if (is_from_lambda(source)) return {add_layer(source.kind, description)};
      // New layers need `trainable`, since that distinguishes a layer from a Keras 3 operation in
      // an .h5 file.
      const bool is_stand_in =
          description.class_name != source.class_name || source.kind == Layer::Kind::kOperation;
      if (!generation_change_.is_idle() && is_stand_in && !source.is_model() &&
          !description.config.contains("trainable")) {
        description.config.member("trainable") = true;
      }
      const Layer::Kind kind = !source.is_model()                       ? Layer::Kind::kBuiltIn
                               : description.class_name == "Sequential" ? Layer::Kind::kSequential
                                                                        : Layer::Kind::kFunctional;
      chain.push_back(add_layer(kind, description));
    }
    return chain;
  }

  std::string valid_name(std::string name) const {
    if (generation_change_.to == Generation::kKeras3) std::ranges::replace(name, '/', '_');
    return name;
  }

  std::vector<LayerDescription> descriptions_of(const Layer& layer, const LowerOptions& part = {}) {
    if (layer.is_input()) return {describe_input(layer, part)};
    // A Lambda that could not be replaced has its finding already.
    if (is_from_lambda(layer) || definition_of(layer).versions.holds_python)
      return {{layer.class_name, layer.config}};
    if (layer.is_model()) {
      const Layer& written = write_model(layer);
      return {{written.class_name, written.config}};
    }
    const keras::LayerDefinition& definition = definition_of(layer);
    const bool is_custom = !definition.has_expansion();
    const bool keeps_settings = generation_change_.is_idle() || is_custom;
    Json config = keeps_settings ? layer.config : translate_settings(layer, generation_change_);
    write_parts(layer, config);
    // The generations treat layers in a frozen model differently, so set each layer's flag.
    if (config.contains("trainable")) config.member("trainable") = layer.trainable;
    if (generation_change_.is_idle()) return {{layer.class_name, config}};

    std::vector<LayerDescription> descriptions =
        substitutes_for(layer, std::move(config), generation_change_);
    const bool is_function = layer.kind == Layer::Kind::kOperation;
    if (generation_change_.to == Generation::kTfjs && !is_function &&
        free_sizes_in_tfjs(descriptions.back().class_name) == FreeSizes::kLeftOpen) {
      fill_in_sizes(layer, descriptions.back().config.member("target_shape").as_array());
    }

    if (!is_custom &&
        (is_function || !has_class(generation_change_.to, descriptions.back().class_name))) {
      result_.unsupported.push_back(unsupported_in(layer,
                                                   is_function ? "this function" : "this layer",
                                                   generation_change_.to, Code::kTargetOp));
    }
    return descriptions;
  }

  // Resolves the -1 in a Reshape. TensorFlow.js leaves it unknown, and cannot build later layers.
  void fill_in_sizes(const Layer& layer, Json::Array& shape) {
    const auto open = std::ranges::find(shape, Json(-1));
    if (open == shape.end()) return;
    Dim others = 1;
    for (const Json& size : shape) others = others * (&size == &*open ? 1 : size.as_integer());
    const int64_t given = others.value();
    std::set<int64_t> sizes;  // of each use of the layer
    for (const Origin& origin : lowered().origins()) {
      if (origin.name != layer.name || origin.outputs.empty()) continue;
      // Derive the size from the element count, since the source's axes may be in another order.
      const Shape result = origin.outputs[0].type().shape.value_or(Shape());
      Dim elements = result.empty() ? 0 : 1;
      for (const Dim& size : result | std::views::drop(1)) elements = elements * size;
      const bool is_known = elements.is_constant() && elements.value() > 0 && given > 0;
      sizes.insert(is_known ? elements.value() / given : -1);
    }
    if (sizes.size() == 1) *open = *sizes.begin();
  }

  LayerDescription describe_input(const Layer& input, const LowerOptions& part) const {
    const InputDeclaration declared = keras::declare_input(input);
    Json shape;
    if (declared.shape) shape = Json::Array();
    for (const int64_t size : declared.shape.value_or(Extents()))
      shape.as_array().push_back(size < 0 ? Json() : Json(size));
    const auto feed = std::ranges::find_if(
        part.feeds, [&](const Feed& each) { return Port{input.name}.answers_to(each.name); });
    if (feed != part.feeds.end() && feed->shape) {
      shape = Json::Array();
      for (const ReportedDim& size : *feed->shape) {
        shape.as_array().push_back(
            std::holds_alternative<int64_t>(size) ? Json(std::get<int64_t>(size)) : Json());
      }
    }
    DType dtype = declared.dtype;
    if (generation_change_.to == Generation::kTfjs)
      dtype = is_float(dtype) ? DType::kFloat32 : is_integer(dtype) ? DType::kInt32 : dtype;
    const char* shape_key =
        generation_change_.to == Generation::kKeras3 ? "batch_shape" : "batch_input_shape";
    return {"InputLayer", Json::Object{{shape_key, shape},
                                       {"dtype", trueshape::name_of(dtype)},
                                       {"sparse", input.config["sparse"] == Json(true)}}};
  }

  Json describe_part(const Layer& whole, const Layer& part) {
    std::vector<LayerDescription> descriptions = descriptions_of(part);
    if (lambdas_ && definition_of(part).versions.holds_python)
      descriptions[0] = lambdas_->as_one_layer(whole, part).value_or(descriptions[0]);
    if (descriptions.size() != 1)
      throw Error(unsupported_in(part, "it inside another layer", generation_change_.to));
    descriptions[0].config.member("name") = valid_name(part.name);
    return Json::Object{{"class_name", descriptions[0].class_name},
                        {"config", descriptions[0].config}};
  }

  // Translates the sublayers that the configuration lists, which excludes a recurrent layer's
  // built-in cell.
  void write_parts(const Layer& layer, Json& config) {
    for (const char* list : {"cells", "layers"}) {
      if (config[list].is_array()) config.member(list) = Json::Array();
    }
    if (generation_change_.to == Generation::kTfjs) config.erase("backward_layer");
    for (const auto& [role, part] : layer.sublayers) {
      const std::string key = role == "forward_layer" ? "layer" : role;
      if (config[key].is_null()) continue;
      (config[key].is_array() ? config.member(key).as_array().emplace_back() : config.member(key)) =
          describe_part(layer, *part);
      // Strip the prefix, since loading adds it again.
      if (role == "forward_layer" && part->name.starts_with("forward_")) {
        config.member(key).member("config").member("name") =
            valid_name(part->name.substr(std::size("forward")));
      }
    }
  }

  const keras::Document& source_;
  GenerationChange generation_change_;
  const LowerOptions& part_;
  const MaskEdits& masks_;
  LambdaReplacer* lambdas_;
  Configuration& result_;
  std::optional<Program> lowered_;
  std::deque<Layer> layers_;
  std::set<std::string> all_names_;
};

}  // namespace

Configuration write_configuration(const keras::Document& source, const Layer& model, Dialect target,
                                  const LowerOptions& part, const MaskEdits& masks) {
  if (!model.is_model()) {
    throw Error(unsupported_in(model, "a subclassed model, which is Python code", target.generation,
                               Code::kTargetOp));
  }
  Configuration result;
  std::optional<LambdaReplacer> lambdas;
  if (target.replaces_lambdas) lambdas.emplace(source, part, target.generation, result);
  Writer writer(source, target.generation, part, masks, lambdas ? &*lambdas : nullptr, result);
  result.model = describe(writer.write_model(model, part));
  return result;
}

}  // namespace trueshape::converting

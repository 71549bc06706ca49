#include "check/targets/checks.h"
#include "convert/layers/settings.h"
#include "convert/layers/substitutes.h"
#include "convert/tfjs_support.h"
#include "core/base/fail.h"
#include "core/base/suggest.h"
#include "frontends/keras/layer_definition.h"
#include "frontends/keras/settings.h"

namespace trueshape::targets {
namespace {

using keras::Generation;
using keras::Layer;

Suggestion fix_for(Target target) {
  return certain(suggest("{} rewrites it, with the same results", action::RunFix{target}));
}

Finding fault_in(const Layer& layer, Code code, std::string_view message, Suggestion suggestion) {
  return fault_at(code, layer.name, layer.class_name, message, std::move(suggestion));
}

// Reports a layer that conversion would have to change, since TensorFlow.js cannot use it as it is.
std::optional<Finding> check_definition(const Layer& layer, Generation generation, Target target) {
  const keras::GenerationChange generation_change{generation, Generation::kTfjs};
  try {
    const auto equals = converting::substitutes_for(
        layer, converting::translate_settings(layer, generation_change), generation_change);
    if (!tfjs::has_layer(layer.class_name)) {
      return fault_in(
          layer, Code::kTargetOp, fmt::format("TensorFlow.js has no {} layer", layer.class_name),
          tfjs::has_layer(equals.back().class_name)
              ? fix_for(target)
              : suggest("a graph can hold it: {}", action::Convert{Format::kTfjsGraphModel}));
    }
    if (equals.size() == 1 && equals.front().class_name == layer.class_name) return std::nullopt;
    return fault_in(layer, Code::kTargetConfig,
                    layer.config.contains("keepdims")
                        ? "TensorFlow.js drops keepdims without a word"
                        : "TensorFlow.js computes something else for its settings",
                    fix_for(target));
  } catch (const Error& error) {
    return error.finding();
  }
}

bool normalises_an_inner_axis(const Layer& layer, const Graph& graph, const NameIndex& origins) {
  const std::optional<size_t> place = origins.find(layer.name);
  if (definition_of(layer).axes.channels != keras::Channels::kByStatisticsAxis || !place)
    return false;
  const Origin* call = &graph.origins()[*place];
  if (call->inputs.empty() || call->inputs.front().is_opaque()) return false;
  const Json& axes = keras::unwrapped(layer.config["axis"]);
  const Json& axis = axes.is_array() && !axes.as_array().empty() ? axes.at(0) : axes;
  const int rank = call->inputs.front().rank();
  return axis.is_integer() && (axis.as_integer() + rank) % rank != rank - 1;
}

bool has_foreign_regularizer(const Layer& layer) {
  return std::ranges::any_of(layer.config.as_object(), [](const auto& setting) {
    const auto& [key, value] = setting;
    return key.ends_with("_regularizer") && value.is_object() &&
           value["class_name"] != Json("L1L2");
  });
}

bool lacks_gradient(const Layer& layer, Target target) {
  const std::string_view kernel = definition_of(layer).tfjs.gradient_kernel;
  return !kernel.empty() && lacks_kernel(target, kernel);
}

// The layers that a configuration lists, which leaves out the cells and projections inside them.
void collect_listed(const Layer& layer, std::vector<const Layer*>& listed) {
  if (!layer.is_model() && !layer.is_input()) listed.push_back(&layer);
  for (const auto& [role, inner] : layer.sublayers) {
    if (role.ends_with("layer") || role == "layers") collect_listed(*inner, listed);
  }
}

}  // namespace

Findings check_layers(const ModelFile& model, const Program& program, Target target, bool trains) {
  const keras::Document& document = *model.as<keras::Document>();
  const bool is_loaded_as_is = model.format == Format::kTfjsLayersModel;
  Findings findings;
  if (is_loaded_as_is && document.generation == Generation::kKeras3) {
    findings.push_back(
        {.code = Code::kTargetConfig,
         .message = fmt::format("{} is spelt for Keras 3, which TensorFlow.js cannot read",
                                document.file_name),
         .cause = document.file_name,
         .suggestions = {fix_for(target)}});
  }
  const keras::Architecture architecture(document);
  std::vector<const Layer*> layers;
  collect_listed(architecture.model(), layers);
  const NameIndex origins(program.graph().origins(), &Origin::name);
  for (const Layer* layer : layers) {
    if (const std::optional<Finding> finding =
            check_definition(*layer, document.generation, target)) {
      findings.push_back(*finding);
    } else if (normalises_an_inner_axis(*layer, program.graph(), origins)) {
      findings.push_back(
          fault_in(*layer, Code::kTargetConfig,
                   "with channels first, TensorFlow.js applies its statistics along the "
                   "wrong axis, and cannot train it",
                   fix_for(target)));
    } else if (is_loaded_as_is && has_foreign_regularizer(*layer)) {
      findings.push_back(fault_in(*layer, Code::kTargetConfig,
                                  "TensorFlow.js knows no regulariser but L1L2", fix_for(target)));
    } else if (trains && layer->trainable && lacks_gradient(*layer, target)) {
      findings.push_back(fault_in(*layer, Code::kTargetOp,
                                  fmt::format("{} has no kernel for its gradient", name_of(target)),
                                  suggest("freeze it, or train on another back end")));
    }
  }
  if (target == Target::kTfjsWebglF16) {
    std::ranges::move(check_half_weights(program.graph()), std::back_inserter(findings));
  }
  return findings;
}

}  // namespace trueshape::targets

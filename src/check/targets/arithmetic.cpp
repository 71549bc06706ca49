// Finds layers that TensorFlow.js loads without error, but computes differently from Keras.
#include "check/samples/reference.h"
#include "check/targets/checks.h"
#include "convert/convert.h"
#include "core/base/fail.h"
#include "core/base/suggest.h"
#include "frontends/keras/layer_definition.h"
#include "frontends/keras/tfjs_masks.h"

namespace trueshape::targets {
namespace {

Suggestion keep_as_graph() {
  return suggest("a graph keeps it: {}", action::Convert{Format::kTfjsGraphModel});
}

bool may_differ(const keras::Layer* layer) { return definition_of(*layer).tfjs.may_differ(*layer); }

// Runs both models, since whether a mask matters depends on all the layers after it.
Findings compare_by_running(const checking::BoundModel& bound_model, const ModelFile& converted) {
  ThreadPool threads(1);
  const checking::ReferenceOutputs reference(bound_model, threads);
  try {
    const checking::Difference difference = reference.compare(converted, {});
    if (difference.size <= reference.tolerance()) return {};
    const Origin layer = reference.first_layer_to_differ(converted, {}, difference)
                             .value_or(Origin{difference.output, "output"});
    return {fault_at(Code::kTargetConfig, layer.name, layer.op,
                     "TensorFlow.js computes it in another way than Keras", keep_as_graph())};
  } catch (const Error& error) {
    Finding finding = error.finding();
    finding.code = Code::kTargetConfig;
    finding.suggestions = {keep_as_graph()};
    return {finding};
  }
}

}  // namespace

Findings check_arithmetic(const checking::BoundModel& bound_model, Target target) {
  const keras::Document& document = *bound_model.model().as<keras::Document>();
  const keras::Architecture architecture(document);
  const keras::Layer& model = architecture.model();
  if (document.generation == keras::Generation::kTfjs ||
      (!makes_masks(model) && std::ranges::none_of(layers_within(model), may_differ))) {
    return {};
  }
  try {
    const Converted converted = convert_model(
        bound_model.model(),
        {.format = Format::kTfjsLayersModel, .part = bound_model.declared().options()});
    Findings findings = compare_by_running(bound_model, converted.model);
    if (!findings.empty()) return findings;
    // Conversion leaves a note for each layer that it had to shield from an unwanted mask.
    for (const Finding& note : converted.notes) {
      if (note.severity != Severity::kNote || note.at.empty()) continue;
      findings.push_back(
          {.code = Code::kTargetConfig,
           .message = fmt::format(
               "`{}`: TensorFlow.js hands it a mask that it does not get in Keras", note.at),
           .at = note.at,
           .cause = note.at,
           .suggestions = {
               certain(suggest("{}", action::Convert{Format::kTfjsLayersModel})),
               certain(suggest("{} keeps that mask from it", action::RunFix{target}))}});
    }
    return findings;
  } catch (const Error& error) {
    if (error.finding().code == Code::kUnknownRank) return {};
    return error.findings();
  }
}

}  // namespace trueshape::targets

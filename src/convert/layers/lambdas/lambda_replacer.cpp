#include "convert/layers/lambdas/lambda_replacer.h"

#include <algorithm>

#include "convert/layers/calls.h"
#include "frontends/keras/layer_definition.h"
#include "frontends/keras/lowering.h"
#include "trueshape/report.h"

namespace trueshape::converting {
namespace {

using keras::Call;
using keras::Wiring;

bool is_lambda(const Layer* layer) { return definition_of(*layer).versions.holds_python; }

InputDeclaration declaration_of(Value value, std::string name) {
  Extents shape;
  for (const Dim& size : value.shape()) shape.push_back(size.is_constant() ? size.value() : -1);
  return {.name = std::move(name), .dtype = value.dtype(), .shape = shape, .is_keras_batch = true};
}

// "reduce_sum" or "rescaling".
std::string role_of(const LayerDescription& description) {
  const Json& function = description.config["function"];
  if (!function.is_string()) return keras::to_snake_case(description.class_name);
  return function.as_string().substr(function.as_string().rfind('.') + 1);
}

}  // namespace

bool has_lambdas(const Layer& model) {
  return std::ranges::any_of(layers_within(model), is_lambda);
}

LambdaReplacer::LambdaReplacer(const keras::Document& source, const LowerOptions& part,
                               Generation target, Configuration& result)
    : source_(source),
      target_(target),
      result_(result),
      lowered_(keras::lower(source, part)),
      scratch_{.program = Program(LowerOptions()),
               .architecture = std::move(lowered_.architecture)},
      may_rescale_(target != Generation::kKeras3 || !makes_masks(scratch_.architecture->model())) {}

Wiring LambdaReplacer::replace_in(const Layer& model, const Wiring& wiring) {
  std::set<std::string> names;
  for (const Call& call : wiring.calls) names.insert(call.layer->name);
  std::map<const Layer*, std::optional<Installed>> installed;
  for (const size_t index : needed_calls(wiring)) {
    const Call& call = wiring.calls[index];
    if (!is_lambda(call.layer) || !installed.try_emplace(call.layer).second) continue;
    if (std::optional<Replacement> replacement = find(model, call))
      installed[call.layer] = install(*call.layer, std::move(*replacement), names);
  }

  Wiring replaced;
  std::vector<size_t> places;
  std::map<size_t, Sources> outputs;  // of the calls that were replaced
  const auto moved = [&](Source source) {
    const auto found = outputs.find(source.call);
    if (found == outputs.end()) return Source{places[source.call], source.index};
    if (source.index.value_or(0) >= found->second.size())
      fail(Code::kBadFile, "the model reads an output that a Lambda does not have");
    return found->second[source.index.value_or(0)];
  };
  for (const Call& call : wiring.calls) {
    const Part own = with_sources({.arguments = call.arguments, .keywords = call.keywords}, moved);
    const std::optional<Installed>& instead = installed[call.layer];
    // Where each part of the replacement is. The first parts are the inputs.
    Sources parts = instead ? own.arguments.front().flatten() : Sources();
    if (!instead || std::ranges::count(instead->layers, nullptr) != std::ssize(parts)) {
      places.push_back(replaced.calls.size());
      replaced.calls.push_back({call.layer, own.arguments, own.keywords});
      continue;
    }
    const auto placed = [&](Source source) {
      const Source part = parts[source.call];
      return Source{part.call,
                    instead->layers[source.call] ? source.index : part.index.value_or(0)};
    };
    while (parts.size() < instead->layers.size()) {
      const Part part = with_sources(instead->replacement.parts[parts.size()], placed);
      replaced.calls.push_back({instead->layers[parts.size()], part.arguments, part.keywords});
      parts.push_back({replaced.calls.size() - 1});
    }
    std::ranges::transform(instead->replacement.outputs, std::back_inserter(outputs[places.size()]),
                           placed);
    places.emplace_back();
  }
  replaced.inputs = wiring.inputs.map(moved);
  replaced.outputs = wiring.outputs.map(moved);
  return replaced;
}

std::optional<LayerDescription> LambdaReplacer::as_one_layer(const Layer& wrapper,
                                                             const Layer& lambda) {
  const std::optional<Replacement> found = find(wrapper, {&lambda, {{Source()}}});
  if (!found) return std::nullopt;
  const Part& last = found->parts.back();
  if (found->parts.size() == 2 && last.kind == Layer::Kind::kBuiltIn &&
      !keras::definition_of(last.description.class_name).call.wraps_function) {
    return last.description;
  }
  result_.unsupported.push_back(
      unsupported_in(lambda, "this function inside another layer", target_, Code::kTargetOp));
  return std::nullopt;
}

std::optional<Replacement> LambdaReplacer::find(const Layer& owner, const Call& call) {
  try {
    return find_or_throw(owner, call);
  } catch (const NoEqual& lack) {
    result_.unsupported.push_back(
        unsupported_in(*call.layer, lack.what(), target_, Code::kTargetOp));
  } catch (const Error& error) {
    result_.unsupported.push_back(error.finding());
  }
  return std::nullopt;
}

// The uses of a shared Lambda share the new layers too, so they must all need the same ones.
Replacement LambdaReplacer::find_or_throw(const Layer& owner, const Call& call) {
  const Layer& lambda = *call.layer;
  const Graph& graph = lowered_.program.graph();
  const bool is_outermost = owner.name == scratch_.architecture->model().name;
  const auto is_use = [&](const Origin& origin) {
    return origin.name == lambda.name && origin.op == lambda.class_name &&
           (origin.parent == 0 ? is_outermost : graph.origins()[origin.parent].name == owner.name);
  };
  for (const Fault& fault : graph.faults()) {
    if (is_use(graph.origins()[fault.origin]) && verdict_of({&fault.finding, 1}) != Verdict::kOk)
      throw Error(fault.finding);
  }
  for (const char* key : {"activity_regularizer", "mask"}) {
    if (!lambda.config[key].is_null()) throw NoEqual(fmt::format("a Lambda's `{}`", key));
  }
  std::optional<Replacement> agreed;
  for (const Origin& origin : graph.origins()) {
    if (!is_use(origin)) continue;
    Replacement replacement = for_use(call, origin);
    if (agreed && *agreed != replacement)
      throw NoEqual("a Lambda whose uses differ in their shapes");
    agreed = std::move(replacement);
  }
  if (!agreed) throw NoEqual("a Lambda whose input is unknown");
  if (agreed->outputs.size() > 1 && owner.kind != Layer::Kind::kFunctional)
    throw NoEqual("a Lambda with several outputs, outside a Functional model");
  return std::move(*agreed);
}

Replacement LambdaReplacer::for_use(const Call& call, const Origin& use) {
  // A mask that is passed by keyword comes after the inputs.
  const size_t count = call.arguments.empty() ? 0 : call.arguments.front().flatten().size();
  if (count == 0 || use.inputs.size() != count + call.keywords.flatten().size() ||
      std::ranges::any_of(use.inputs, &Value::is_opaque)) {
    throw NoEqual("a Lambda whose input is unknown");
  }
  Program& program = scratch_.program;
  size_t next = 0;
  const keras::Arguments arguments{{call.arguments.front().map([&](Source) {
    const std::string name = fmt::format("input_{}", program.inputs().size());
    return keras::MaskedValue{program.add_input(declaration_of(use.inputs[next++], name))};
  })}};
  keras::Lowering lowering(source_, scratch_);
  keras::Settings::Keys asked;
  try {
    return replacement_of({lowering, *call.layer, arguments, asked}, target_, may_rescale_);
  } catch (const Error&) {
    // It was traced once already, and these inputs differ only in what layers cannot be given.
    throw NoEqual("a Lambda that depends on a mask, or on sizes that other layers compute");
  }
}

// The outputs get the names that Keras gives to those of the Lambda.
LambdaReplacer::Installed LambdaReplacer::install(const Layer& lambda, Replacement replacement,
                                                  std::set<std::string>& names) {
  names.erase(lambda.name);
  std::map<size_t, std::string> output_names;
  for (const Source output : replacement.outputs)
    output_names[output.call] = reserve_name(lambda.name, names);
  std::vector<const Layer*> layers;
  for (const Part& part : replacement.parts) {
    const auto& [class_name, config] = part.description;
    std::string& name = output_names[layers.size()];
    layers.push_back(nullptr);
    if (class_name.empty()) continue;
    if (name.empty()) name = reserve_name(lambda.name + '_' + role_of(part.description), names);
    layers.back() = &result_.reworked.emplace_back(Layer{part.kind, name, class_name, config});
    made_.insert(layers.back());
  }
  return {std::move(replacement), std::move(layers)};
}

}  // namespace trueshape::converting

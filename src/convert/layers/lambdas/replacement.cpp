#include "convert/layers/lambdas/replacement.h"

#include <algorithm>

#include "convert/layers/lambdas/function_nodes.h"
#include "convert/layers/lambdas/rescalings.h"
#include "convert/layers/lambdas/steps.h"
#include "convert/layers/lambdas/tfjs_layers.h"
#include "frontends/keras/lambda/lambda.h"
#include "frontends/keras/layers/new_layer.h"

namespace trueshape::converting {
namespace {

keras::Nested<Source> all_arguments(const Part& part) {
  keras::Nested<Source> all{.items = part.arguments};
  all.items.push_back(part.keywords);
  return all;
}

bool is_same_source(Source a, Source b) { return a.call == b.call && a.index == b.index; }

bool is_same_argument(const keras::Nested<Source>& a, const keras::Nested<Source>& b) {
  if (a.leaf || b.leaf) return a.leaf && b.leaf && is_same_source(*a.leaf, *b.leaf);
  return a.constant == b.constant && a.keys == b.keys &&
         std::ranges::equal(a.items, b.items, is_same_argument);
}

void add_steps(Network& network, const keras::LayerCall& call, std::span<const Step> steps,
               bool may_rescale) {
  Rescalings rescalings(network);
  const auto write = [&](const Step& step) -> Sources {
    try {
      if (const auto rescaled = may_rescale ? rescalings.add(step) : std::nullopt)
        return {*rescaled};
      return network.target() == Generation::kTfjs ? add_tfjs_layers(network, step)
                                                   : add_function_node(network, call, step);
    } catch (const Error&) {
      throw NoEqual(step);  // the other library's function does not take these arguments
    }
  };
  const auto is_known = [&](Value value) { return network.has(value) || is_small_constant(value); };
  for (const Step& step : steps) {
    if (std::ranges::all_of(step.results, is_known)) continue;
    try {
      const Sources sources = write(with_plain_numbers(step));
      for (size_t i = 0; i < sources.size(); ++i) network.define(step.results[i], sources[i]);
    } catch (const NoEqual& lack) {
      for (const Value result : step.results) network.define(result, lack);
    }
  }
}

Replacement without_unneeded_parts(const std::vector<Part>& parts, size_t input_count,
                                   Sources outputs) {
  std::vector<bool> is_needed(input_count, true);
  is_needed.resize(parts.size());
  for (const Source output : outputs) is_needed[output.call] = true;
  for (size_t i = parts.size(); i-- > 0;) {
    if (!is_needed[i]) continue;
    for (const Source source : all_arguments(parts[i]).flatten()) is_needed[source.call] = true;
  }
  Replacement replacement;
  std::vector<size_t> places;
  const auto moved = [&](Source source) { return Source{places[source.call], source.index}; };
  for (size_t i = 0; i < parts.size(); ++i) {
    places.push_back(replacement.parts.size());
    if (is_needed[i]) replacement.parts.push_back(with_sources(parts[i], moved));
  }
  std::ranges::transform(outputs, outputs.begin(), moved);
  replacement.outputs = std::move(outputs);
  return replacement;
}

}  // namespace

bool Replacement::operator==(const Replacement& other) const {
  const auto is_same_part = [](const Part& a, const Part& b) {
    return a.description.class_name == b.description.class_name &&
           a.description.config == b.description.config &&
           is_same_argument(all_arguments(a), all_arguments(b));
  };
  return std::ranges::equal(parts, other.parts, is_same_part) &&
         std::ranges::equal(outputs, other.outputs, is_same_source);
}

Replacement replacement_of(const keras::LayerCall& call, Generation target, bool may_rescale) {
  Network network(target);
  for (const keras::MaskedValue& input : call.argument(0, "inputs").flatten())
    network.define(input.value, network.add({}).front());
  const size_t input_count = network.parts().size();
  const keras::lambda::Trace trace = keras::lambda::trace(call);
  add_steps(network, call, trace.steps, may_rescale);

  Sources outputs;
  for (const keras::MaskedValue& output : trace.result.flatten()) {
    Source source = network.source_of(output.value);
    if (source.call < input_count || network.parts()[source.call].output_count > 1 ||
        std::ranges::count(outputs, source.call, &Source::call) > 0) {
      source = network.add(keras::new_layer::activation("linear"), {source}, output.value.dtype());
    }
    outputs.push_back(source);
  }
  return without_unneeded_parts(network.parts(), input_count, std::move(outputs));
}

Part with_sources(Part part, FunctionRef<Source(Source)> move) {
  for (keras::Nested<Source>& argument : part.arguments) argument = argument.map(move);
  part.keywords = part.keywords.map(move);
  return part;
}

}  // namespace trueshape::converting

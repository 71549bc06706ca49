#include <fmt/ranges.h>

#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/graph_listing.h"
#include "cli/options.h"
#include "cli/report_json.h"
#include "cli/text.h"
#include "trueshape/model.h"

namespace trueshape::cli {
namespace {

std::string describe_layers(const Summary& summary) {
  const bool has_layers = holds_layers(summary.report.format);
  Table table("lllr");
  table.add({has_layers ? "layer" : "node", has_layers ? "class" : "op", "output", "parameters"});
  for (const LayerInfo& layer : summary.layers) {
    std::vector<std::string> shapes;
    shapes.reserve(layer.outputs.size());
    for (const ReportedShape& shape : layer.outputs) shapes.push_back(to_string(shape));
    table.add({std::string(2 * layer.depth, ' ') + layer.name, layer.op,
               fmt::to_string(fmt::join(shapes, " ")),
               layer.parameters > 0 ? with_commas(layer.parameters) : ""});
  }
  return table.render();
}

// A graph's nodes do not tell which of them training would change.
std::string describe_trainable(const Summary& summary) {
  if (holds_layers(summary.report.format) || summary.trainable_parameters == 0) return {};
  Table table("lll");
  table.add({"trainable weight", "dtype", "shape"});
  for (const WeightInfo& weight : summary.weights) {
    if (!weight.trainable) continue;
    table.add({weight.name, std::string(name_of(weight.dtype)), to_string(weight.shape)});
  }
  return table.render() + '\n';
}

Json weight_json(const WeightInfo& weight) {
  Json json = to_json(weight);
  json.member("trainable") = weight.trainable;
  return json;
}

int inspect(const Arguments& arguments, Console& console) {
  const Options options = model_options(arguments);
  const Summary summary = load_model(arguments).inspect(options);
  for (const GraphInfo& graph : summary.graphs) console.print(describe_graph(graph) + '\n');
  if (!summary.layers.empty() && !console.is_json()) {
    console.print(fmt::format("{}\n{}\n{}{} parameters, {} of them trainable\n",
                              describe_interface(summary.report), describe_layers(summary),
                              describe_trainable(summary), with_commas(summary.parameters),
                              with_commas(summary.trainable_parameters)));
  }
  const Json::Object extra = {
      {"parameters", summary.parameters},
      {"trainable_parameters", summary.trainable_parameters},
      {"layers", json_array(summary.layers)},
      {"weights", json_array(summary.weights, weight_json)},
      {"graphs", json_array(summary.graphs, graph_json)},
  };
  return console.finish(summary.report, extra);
}

}  // namespace

Command inspect_command() {
  return {"inspect", "List a model's inputs, outputs, layers and weights, with derived shapes",
          {"MODEL"}, with_model_options({kWeights}),
          inspect,   {"model.keras", "saved_model/ --shape 1,224,224,3"}};
}

}  // namespace trueshape::cli

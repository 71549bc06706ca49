#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/graph_listing.h"
#include "cli/options.h"
#include "report/report_json.h"
#include "report/summary_text.h"
#include "trueshape/model.h"

namespace trueshape::cli {
namespace {

Json weight_json(const WeightInfo& weight) {
  Json json = report::to_json(weight);
  json.member("trainable") = weight.trainable;
  return json;
}

int inspect(const Arguments& arguments, Console& console) {
  const Options options = model_options(arguments);
  const Summary summary = load_model(arguments).inspect(options);
  for (const GraphInfo& graph : summary.graphs) console.print(describe_graph(graph) + '\n');
  if (!summary.layers.empty() && !console.is_json())
    console.print(report::describe_summary(summary));
  const Json::Object extra = {
      {"parameters", summary.parameters},
      {"trainable_parameters", summary.trainable_parameters},
      {"layers", report::json_array(summary.layers)},
      {"weights", report::json_array(summary.weights, weight_json)},
      {"graphs", report::json_array(summary.graphs, graph_json)},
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

#include "report/summary_text.h"

#include <set>

#include <fmt/ranges.h>

#include "report/text.h"

namespace trueshape::report {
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

std::string describe_lambdas(const Summary& summary) {
  Table table("ll");
  std::set<std::pair<std::string_view, std::string_view>> listed;
  for (const LayerInfo& layer : summary.layers) {
    if (!layer.expression.empty() && listed.emplace(layer.name, layer.expression).second)
      table.add({layer.name, layer.expression});
  }
  return listed.empty() ? "" : table.render() + '\n';
}

// Lists a graph's trainable weights, since its table of nodes does not show them.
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

}  // namespace

std::string describe_interface(const Report& report) {
  Table table("llll");
  for (const auto& [role, tensors] :
       {std::pair("input", &report.inputs), {"output", &report.outputs}}) {
    for (const auto& [name, dtype, shape] : *tensors) {
      table.add({role, name, std::string(name_of(dtype)), to_string(shape)});
    }
  }
  std::string text = fmt::format("format  {}\n{}", name_of(report.format), table.render());
  for (const std::string& requirement : report.requirements) {
    text += fmt::format("needs   {}\n", printable(requirement));
  }
  return text;
}

std::string describe_summary(const Summary& summary) {
  return fmt::format("{}\n{}\n{}{}{} parameters, {} of them trainable\n",
                     describe_interface(summary.report), describe_layers(summary),
                     describe_lambdas(summary), describe_trainable(summary),
                     with_commas(summary.parameters), with_commas(summary.trainable_parameters));
}

}  // namespace trueshape::report

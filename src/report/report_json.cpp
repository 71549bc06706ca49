#include "report/report_json.h"

#include <cmath>

namespace trueshape::report {

Json to_json(const TensorInfo& tensor) {
  return Json::Object{
      {"name", tensor.name}, {"dtype", name_of(tensor.dtype)}, {"shape", to_json(tensor.shape)}};
}

Json to_json(const LayerInfo& layer) {
  const Json inputs = json_array(layer.inputs, [](const LayerInput& input) {
    return Json::Object{{"layer", input.layer}, {"shape", to_json(input.shape)}};
  });
  Json json = Json::Object{
      {"name", layer.name},
      {"op", layer.op},
      {"depth", layer.depth},
      {"inputs", inputs},
      {"shapes", json_array(layer.outputs)},
      {"parameters", layer.parameters},
  };
  if (!layer.expression.empty()) json.member("expression") = layer.expression;
  return json;
}

Json to_json(const Report& report, Interface interface) {
  const Json findings = json_array(
      report.findings, [&](const Finding& finding) { return to_json(finding, interface); });
  return Json::Object{
      {"verdict", name_of(report.verdict())},          {"format", name_of(report.format)},
      {"inputs", json_array(report.inputs)},           {"outputs", json_array(report.outputs)},
      {"requires", json_array(report.requirements)},   {"findings", findings},
      {"adjustments", json_array(report.adjustments)},
  };
}

Json to_json(const Change& change) {
  return Json::Object{{"description", change.description},
                      {"changes_numbers", change.changes_numbers}};
}

Json finite_or_null(std::optional<double> number) {
  return number && std::isfinite(*number) ? Json(*number) : Json();
}

}  // namespace trueshape::report

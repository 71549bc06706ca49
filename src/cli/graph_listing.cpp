#include "cli/graph_listing.h"

#include <fmt/ranges.h>

#include "report/report_json.h"
#include "report/text.h"

namespace trueshape::cli {
namespace {

std::string describe_signature(const SignatureInfo& signature) {
  report::Table table("lllll");
  for (const auto& [role, tensors] :
       {std::pair("input", &signature.inputs), {"output", &signature.outputs}}) {
    for (const SignatureTensorInfo& info : *tensors) {
      table.add(
          {role, info.name, std::string(name_of(info.dtype)), to_string(info.shape), info.tensor});
    }
  }
  const std::string method = signature.method.empty() ? "" : fmt::format(" ({})", signature.method);
  return fmt::format("  signature {}\n{}", report::printable(signature.name + method),
                     table.render("    "));
}

Json tensor_json(const SignatureTensorInfo& info) {
  Json json = report::to_json(info);
  json.member("tensor") = info.tensor;
  return json;
}

Json signature_json(const SignatureInfo& signature) {
  return Json::Object{
      {"name", signature.name},
      {"method", signature.method},
      {"inputs", report::json_array(signature.inputs, tensor_json)},
      {"outputs", report::json_array(signature.outputs, tensor_json)},
  };
}

Json function_json(const FunctionInfo& function) {
  return Json::Object{{"name", function.name}, {"prototype", function.prototype}};
}

}  // namespace

std::string describe_graph(const GraphInfo& graph) {
  std::string heading = "graph";
  if (!graph.tags.empty()) heading += fmt::format(" tagged {}", fmt::join(graph.tags, ","));
  if (!graph.tensorflow_version.empty()) heading += " from TensorFlow " + graph.tensorflow_version;
  std::string text = report::printable(heading) + '\n';
  for (const SignatureInfo& signature : graph.signatures) text += describe_signature(signature);
  for (const auto& [name, prototype] : graph.functions) {
    text += fmt::format("  function {}\n", report::printable(name + prototype));
  }
  return text +
         fmt::format("  ops {}\n", report::printable(fmt::to_string(fmt::join(graph.ops, " "))));
}

Json graph_json(const GraphInfo& graph) {
  return Json::Object{
      {"tags", report::json_array(graph.tags)},
      {"tensorflow_version", graph.tensorflow_version},
      {"signatures", report::json_array(graph.signatures, signature_json)},
      {"functions", report::json_array(graph.functions, function_json)},
      {"ops", report::json_array(graph.ops)},
  };
}

}  // namespace trueshape::cli

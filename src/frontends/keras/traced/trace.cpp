#include "frontends/keras/traced/trace.h"

#include "core/ir/builtin_ops.h"
#include "frontends/tensorflow/vertex_lowering.h"
#include "frontends/tracer.h"

namespace trueshape::keras {
namespace {

Json type_of(Value tensor, IsFree is_free) {
  Json::Array sizes;
  Json::Array free_axes;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const Dim& size = tensor.dim(axis);
    sizes.push_back(size.is_constant() ? Json(size.value()) : Json());
    if (is_free(tensor, axis)) free_axes.emplace_back(axis);
  }
  return Json::Object{
      {"dtype", name_of(tensor.dtype())}, {"shape", sizes}, {"free_axes", free_axes}};
}

}  // namespace

Json encode_operand(const Operand& operand, Values& tensors) {
  const auto position_of = [&](Value tensor) {
    tensors.push_back(tensor);
    return Json(tensors.size() - 1);
  };
  if (operand.is_constant()) return Json::Object{{"constant", operand.constant}};
  Json structure;
  if (operand.leaf) {
    structure.member("tensor") = position_of(operand.leaf->value);
    if (operand.leaf->mask) structure.member("mask") = position_of(operand.leaf->mask);
    return structure;
  }
  Json::Array items;
  for (const Operand& item : operand.items) items.push_back(encode_operand(item, tensors));
  structure.member("items") = std::move(items);
  if (!operand.keys.empty())
    structure.member("keys") = Json::Array(operand.keys.begin(), operand.keys.end());
  return structure;
}

Operand decode_operand(const Json& structure, const Values& tensors) {
  const auto tensor_at = [&](const Json& position) {
    return position.is_null() ? Value() : tensors.at(position.as_integer());
  };
  if (structure.contains("tensor"))
    return {MaskedValue{tensor_at(structure["tensor"]), tensor_at(structure["mask"])}};
  Operand operand{.constant = structure["constant"]};
  if (!structure.contains("items")) return operand;
  for (const Json& item : structure["items"].as_array())
    operand.items.push_back(decode_operand(item, tensors));
  if (!structure.contains("keys")) return operand;
  for (const Json& key : structure["keys"].as_array()) operand.keys.push_back(key.as_string());
  return operand;
}

Values stand_ins(Graph& graph, const Json& types, Value like) {
  const bool has_batch = like && !like.is_opaque() && like.rank() > 0;
  Values tensors;
  for (const Json& described : types.as_array()) {
    Type type{parse_dtype(described.at("dtype").as_string()).value_or(DType::kUnknown)};
    if (described["shape"].is_array()) {
      Shape& shape = type.shape.emplace();
      for (const Json& size : described["shape"].as_array()) {
        shape.push_back(!size.is_null()              ? Dim(size.as_integer())
                        : shape.empty() && has_batch ? like.dim(0)
                                                     : graph.fresh_size());
      }
    }
    tensors.push_back(graph.add(Opaque(std::move(type)), {}).output());
  }
  return tensors;
}

Trace::Trace(const Json& annotation, Json request, Values inputs, IsFree is_free)
    : inputs_(std::move(inputs)) {
  Json::Array types;
  for (const Value input : inputs_) types.push_back(type_of(input, is_free));
  request.member("ask") = "trace";
  request.member("part") = annotation.at("id");
  request.member("types") = std::move(types);
  TracerReply reply = ask_tracer(request);
  facts_ = std::move(reply.facts);
  graph_ =
      tensorflow::decode_graph(protobuf::Message(tensorflow::schema()["GraphDef"], reply.graph));
}

Values Trace::lower(Graph& graph, tensorflow::Surroundings& surroundings) const {
  if (graph_.nodes.empty() && facts_.contains("failure")) report_failure();

  tensorflow::Library library(graph_);
  tensorflow::FlatGraph flat(library, library.main());
  const auto each_of = [&](std::string_view key, const auto& find) {
    std::vector<decltype(find(tensorflow::FlatGraph::Place()))> found;
    for (const Json& name : facts_.at(key).as_array())
      found.push_back(find(flat.find(name.as_string()).value()));
    return found;
  };
  const auto parameters = each_of("inputs", [&](auto place) { return flat.cut(place); });
  const auto effects = each_of("effects", [&](auto place) { return flat.need_run(place); });
  const auto edges = each_of("results", [&](auto place) { return flat.need(place); });

  const tensorflow::V1ControlFlow flow(flat);
  tensorflow::Lowering lowering(graph, library, surroundings);
  tensorflow::VertexLowering walker(lowering, flat, flow);
  for (size_t i = 0; i < parameters.size(); ++i) walker.bind(parameters[i], {inputs_.at(i)});
  // If the code raised, its last effect is the op or the layer that refused its arguments. Our own
  // rule for that one can say where the sizes came from, so it gets the first word.
  for (const int effect : effects) walker.run(effect);
  if (facts_.contains("failure")) report_failure();

  for (const Json& warning : facts_.at("warnings").as_array()) {
    graph.note({.code = Code::kLossSetting,
                .severity = Severity::kWarning,
                .message = warning.as_string()});
  }
  Values results;
  for (const tensorflow::Edge edge : edges) results.push_back(walker.tensor(edge));
  return results;
}

void Trace::report_failure() const {
  const Json& failure = facts_["failure"];
  const std::string& kind = failure.at("kind").as_string();
  Finding finding{.code = kind == "shape"     ? Code::kShapeMismatch
                          : kind == "invalid" ? Code::kInvalidOp
                                              : Code::kUnsupportedOp,
                  .message = failure.at("message").as_string()};
  if (failure["file"].is_string()) {
    finding.places.push_back(
        {.name = failure.at("type").as_string(),
         .source = SourceLine{failure["file"].as_string(),
                              static_cast<int>(failure.at("line").as_integer())}});
  }
  throw Error(std::move(finding));
}

}  // namespace trueshape::keras

#include "report/finding_json.h"

#include <array>

#include "report/advice.h"
#include "report/report_json.h"
#include "trueshape/target.h"

namespace trueshape::report {
namespace {

// Each list of names is in the order of its enum.
template <class Enum, class... Names>
Json name_among(Enum value, Names... names) {
  return std::array{names...}[static_cast<size_t>(value)];
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json parsed_or_null(const std::string& json) {
  return json.empty() ? Json() : Json::parse(Bytes("a suggestion", json));
}

Json shapes_json(const std::vector<action::GiveShape>& shapes) {
  return json_array(shapes, [](const action::GiveShape& given) {
    return Json::Object{{"input", given.input}, {"shape", to_json(given.shape)}};
  });
}

struct ActionJson {
  Json operator()(const action::ChangeSetting& edit) const {
    return Json::Object{{"type", "change-setting"},
                        {"layer", edit.layer},
                        {"setting", edit.setting},
                        {"value", parsed_or_null(edit.value)}};
  }
  Json operator()(const action::InsertLayer& edit) const {
    return Json::Object{
        {"type", "insert-layer"}, {"class_name", edit.class_name}, {"before", edit.before}};
  }
  Json operator()(const action::ResizeOutput& edit) const {
    return Json::Object{{"type", "resize-output"},
                        {"layer", edit.layer},
                        {"setting", edit.setting},
                        {"value", edit.size}};
  }
  Json operator()(const action::UseLoss& edit) const {
    return Json::Object{{"type", "use-loss"}, {"loss", parsed_or_null(edit.loss)}};
  }
  Json operator()(const action::ReshapeData& change) const {
    const Json method = name_among(change.method, "resize", "add-axes", "drop-first-axis",
                                   "transpose", "repeat-channels", "reshape-samples");
    return Json::Object{{"type", "reshape-data"},
                        {"input", change.input},
                        {"shape", to_json(change.shape)},
                        {"method", method},
                        {"axes", json_array(change.axes)}};
  }
  Json operator()(const action::GiveInput& given) const {
    return Json::Object{{"type", "give-input"}, {"input", text_or_null(given.input)}};
  }
  Json operator()(const action::GiveShape& given) const {
    return Json::Object{{"type", "give-shape"},
                        {"input", text_or_null(given.input)},
                        {"shape", to_json(given.shape)}};
  }
  Json operator()(const action::ChoosePart& part) const {
    return Json::Object{{"type", "choose-part"},
                        {"inputs", shapes_json(part.inputs)},
                        {"outputs", json_array(part.outputs)}};
  }
  Json operator()(const action::SetOption& set) const {
    return Json::Object{{"type", "set-option"}, {"option", name_of(set.option)}};
  }
  Json operator()(const action::Convert& run) const {
    return Json::Object{{"type", "convert"}, {"format", name_of(run.format)}};
  }
  Json operator()(const action::RunFix& run) const {
    return Json::Object{{"type", "fix"},
                        {"target", run.target ? Json(name_of(*run.target)) : Json()},
                        {"shapes", shapes_json(run.shapes)}};
  }
  Json operator()(action::RunInspect /*run*/) const { return Json::Object{{"type", "inspect"}}; }
  Json operator()(action::RunTrain /*run*/) const { return Json::Object{{"type", "train"}}; }
};

// A suggestion without actions has nothing for a program, and shows only in the help.
Json suggestions_json(const std::vector<Suggestion>& suggestions) {
  Json::Array all;
  for (const Suggestion& suggestion : suggestions) {
    if (suggestion.actions.empty()) continue;
    const Json actions = json_array(
        suggestion.actions, [](const Action& one) { return std::visit(ActionJson(), one); });
    all.emplace_back(
        Json::Object{{"confidence", name_among(suggestion.confidence, "certain", "needs-review")},
                     {"actions", actions}});
  }
  return all;
}

Json arguments_json(const std::vector<NamedValue>& arguments) {
  Json json = Json::Object();
  for (const auto& [name, value] : arguments) {
    Json& member = json.member(name);
    if (const auto* whole = std::get_if<int64_t>(&value)) member = *whole;
    if (const auto* real = std::get_if<double>(&value)) member = finite_or_null(*real);
    if (const auto* text = std::get_if<std::string>(&value)) member = *text;
    if (const auto* shape = std::get_if<ReportedShape>(&value)) member = to_json(*shape);
  }
  return json;
}

Json place_json(const Place& place) {
  Json source;
  if (place.source)
    source = Json::Object{{"file", place.source->file}, {"line", place.source->line}};
  return Json::Object{
      {"role", name_among(place.role, "at", "cause", "related")},
      {"kind", name_among(place.kind, "layer", "input", "data", "loss", "file", "option", "other")},
      {"name", place.name},
      {"op", text_or_null(place.op)},
      {"axis", place.axis ? Json(*place.axis) : Json()},
      {"source", source},
  };
}

}  // namespace

Json to_json(const ReportedShape& shape) {
  if (!shape) return nullptr;
  return json_array(*shape, [](const ReportedDim& dim) {
    return std::visit([](const auto& size) { return Json(size); }, dim);
  });
}

Json to_json(const Finding& finding, Interface interface) {
  const Finding shown = worded(finding, interface);
  const Json trace = json_array(shown.trace, [](const TraceStep& step) {
    return Json::Object{{"name", step.name}, {"op", step.op}, {"shape", to_json(step.shape)}};
  });
  return Json::Object{
      {"code", name_of(shown.code)},
      {"severity", name_of(shown.severity)},
      {"message", shown.message},
      {"at", shown.at},
      {"cause", shown.cause},
      {"help", shown.help},
      {"trace", trace},
      {"arguments", arguments_json(shown.arguments)},
      {"places", json_array(shown.places, place_json)},
      {"suggestions", suggestions_json(shown.suggestions)},
  };
}

}  // namespace trueshape::report

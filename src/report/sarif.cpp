#include "report/sarif.h"

#include <set>

#include <fmt/format.h>

#include "report/report_json.h"

namespace trueshape::report {
namespace {

std::string as_uri(std::string_view path) {
  constexpr std::string_view kUnreserved = "-._~/";
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const unsigned char byte : path) {
    const bool is_plain =
        std::isalnum(byte) != 0 || kUnreserved.find(byte) != std::string_view::npos;
    uri += is_plain ? std::string(1, byte) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

// A place without a line of source is located in the model's file.
Json to_location(const Json& place, const std::string& model_uri) {
  Json location;
  Json& physical = location.member("physicalLocation");
  const Json& source = place["source"];
  physical.member("artifactLocation").member("uri") =
      source.is_null() ? model_uri : as_uri(source["file"].as_string());
  if (!source.is_null()) physical.member("region").member("startLine") = source["line"];
  if (!place.is_null())
    location.member("logicalLocations") = Json::Array{Json::Object{{"name", place["name"]}}};
  return location;
}

// The result is located where the model would fail, and the other places are related locations.
Json to_result(const Finding& finding, const std::string& model_uri) {
  const Json json = to_json(finding, Interface::kCommand);
  const std::string& help = json["help"].as_string();
  Json location = to_location(nullptr, model_uri);
  Json::Array related;
  for (const Json& place : json["places"].as_array()) {
    if (place["role"] == Json("at")) {
      location = to_location(place, model_uri);
      continue;
    }
    // SARIF requires related locations to differ. Two may be axes of one input, so add an id.
    Json& other = related.emplace_back(to_location(place, model_uri));
    other.member("id") = related.size();
    other.member("message").member("text") = place["role"];
  }
  Json result;
  result.member("ruleId") = name_of(finding.code);
  result.member("level") = name_of(finding.severity);
  result.member("message").member("text") =
      help.empty() ? finding.message : fmt::format("{}\nhelp: {}", finding.message, help);
  result.member("locations") = Json::Array{location};
  result.member("relatedLocations") = related;
  for (const char* key : {"cause", "arguments", "places", "suggestions"})
    result.member("properties").member(key) = json[key];
  return result;
}

}  // namespace

Json to_sarif(const std::vector<Finding>& findings, std::string_view model) {
  std::set<std::string_view> codes;
  for (const Finding& finding : findings) codes.insert(name_of(finding.code));
  Json run;
  run.member("tool").member("driver") = Json::Object{
      {"name", "Trueshape"},
      {"version", TRUESHAPE_VERSION},
      {"rules",
       json_array(codes, [](std::string_view code) { return Json::Object{{"id", code}}; })},
  };
  run.member("results") = json_array(
      findings, [uri = as_uri(model)](const Finding& finding) { return to_result(finding, uri); });
  return Json::Object{{"version", "2.1.0"}, {"runs", Json::Array{run}}};
}

}  // namespace trueshape::report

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

Json to_result(const Finding& finding, const std::string& uri) {
  Json location;
  location.member("physicalLocation").member("artifactLocation").member("uri") = uri;
  if (!finding.at.empty()) {
    location.member("logicalLocations") = Json::Array{Json::Object{{"name", finding.at}}};
  }
  Json result;
  result.member("ruleId") = name_of(finding.code);
  result.member("level") = name_of(finding.severity);
  result.member("message").member("text") =
      finding.help.empty() ? finding.message
                           : fmt::format("{}\nhelp: {}", finding.message, finding.help);
  result.member("locations") = Json::Array{location};
  result.member("properties").member("cause") = finding.cause;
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

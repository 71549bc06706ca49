#include "report/page.h"

#include "core/base/output_file.h"
#include "report/embedded.h"
#include "report/report_json.h"

namespace trueshape::report {
namespace {

// Inside a script element, only `<` could end the data and begin markup.
std::string safe_in_script(std::string_view json) {
  std::string safe;
  for (const char c : json) {
    if (c == '<') {
      safe += "\\u003c";
    } else {
      safe += c;
    }
  }
  return safe;
}

}  // namespace

Summary summary_as_checked(const Model& model, Options options, const Report& report) {
  options.shapes.clear();
  for (const TensorInfo& input : report.inputs) {
    if (input.shape) options.shapes.push_back({input.name, *input.shape});
  }
  Summary summary = model.inspect(options);
  summary.report = report;
  return summary;
}

std::string make_page(Json report, std::span<const LayerInfo> layers, std::string_view title) {
  report.member("title") = title;
  report.member("layers") = json_array(layers);
  const std::string json = safe_in_script(report.dump());
  // The data goes in last, so that its text cannot be mistaken for a slot.
  const std::pair<std::string_view, std::string_view> slots[] = {
      {"/* viewer.css */", kViewerStyle},
      {"/* layout.js */", kViewerLayout},
      {"/* viewer.js */", kViewerScript},
      {"/* data */", json},
  };
  std::string page(kViewerPage);
  for (const auto& [slot, content] : slots) page.replace(page.find(slot), slot.size(), content);
  return page;
}

bool is_page(const Bytes& file) {
  return file.view().starts_with(kViewerPage.substr(0, kViewerPage.find("<style>")));
}

void write_page(const Summary& summary, std::string_view title, const std::filesystem::path& path) {
  write_file(path, make_page(to_json(summary.report, Interface::kCommand), summary.layers, title));
}

}  // namespace trueshape::report

#include "cli/page.h"

#include "base/output_file.h"
#include "cli/embedded.h"
#include "cli/report_json.h"

namespace trueshape::cli {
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

void write_page(const Summary& summary, std::string_view title, const std::filesystem::path& path) {
  Json data = to_json(summary.report);
  data.member("title") = title;
  data.member("layers") = json_array(summary.layers);
  const std::string json = safe_in_script(data.dump());
  // The data goes in last, so that nothing in it can pass for a slot.
  const std::pair<std::string_view, std::string_view> slots[] = {
      {"/* viewer.css */", kViewerStyle},
      {"/* layout.js */", kViewerLayout},
      {"/* viewer.js */", kViewerScript},
      {"/* data */", json},
  };
  std::string page(kViewerPage);
  for (const auto& [slot, content] : slots) page.replace(page.find(slot), slot.size(), content);
  write_file(path, page);
}

}  // namespace trueshape::cli

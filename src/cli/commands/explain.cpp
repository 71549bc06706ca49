#include "cli/commands/commands.h"
#include "cli/console.h"
#include "core/base/fail.h"
#include "report/embedded.h"
#include "report/report_json.h"

namespace trueshape::cli {
namespace {

struct Page {
  std::string_view code;
  std::string_view text;
};

// A section of the manual whose heading is one word is about that code.
std::vector<Page> read_pages() {
  constexpr std::string_view kHeading = "\n## ";
  std::vector<Page> pages;
  for (size_t start = report::kFindingsManual.find(kHeading); start != std::string_view::npos;) {
    const size_t end = report::kFindingsManual.find(kHeading, start + 1);
    const std::string_view section =
        report::kFindingsManual.substr(start, end - start).substr(kHeading.size());
    const size_t gap = section.find("\n\n");
    if (section.find(' ') > gap) pages.push_back({section.substr(0, gap), section.substr(gap + 2)});
    start = end;
  }
  return pages;
}

// Markdown's fenced examples become indented ones.
std::string as_plain_text(std::string_view markdown) {
  std::string text;
  bool is_example = false;
  while (!markdown.empty()) {
    const std::string_view line = markdown.substr(0, markdown.find('\n'));
    markdown.remove_prefix(std::min(line.size() + 1, markdown.size()));
    if (line.starts_with("```")) {
      is_example = !is_example;
    } else {
      text += fmt::format("{}{}\n", is_example && !line.empty() ? "    " : "", line);
    }
  }
  return text;
}

int explain(const Arguments& arguments, Console& console) {
  const std::vector<Page> pages = read_pages();
  std::vector<std::string_view> codes;
  codes.reserve(pages.size());
  for (const Page& page : pages) codes.push_back(page.code);
  if (arguments.operands.empty()) {
    console.print(fmt::format("{}\n", fmt::join(codes, "\n")));
    return console.finish({}, {{"format", nullptr}, {"codes", report::json_array(codes)}});
  }
  const std::string& code = arguments.operands[0];
  const auto page = std::ranges::find(pages, code, &Page::code);
  if (page == pages.end()) {
    fail_with_cause(code, Code::kUsage, "there is no code `{}`; the codes are {}", code,
                    fmt::join(codes, ", "));
  }
  const std::string text = as_plain_text(page->text);
  console.print(fmt::format("{}\n\n{}", code, text));
  return console.finish({}, {{"format", nullptr}, {"code", code}, {"text", text}});
}

}  // namespace

Command explain_command() {
  return {"explain",  "Say what a finding means, with an example and its repair",
          {"[CODE]"}, {},
          explain,    {"label-shape"}};
}

}  // namespace trueshape::cli

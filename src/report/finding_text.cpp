#include "report/finding_text.h"

#include <array>

#include <fmt/format.h>

#include "report/advice.h"
#include "report/text.h"

namespace trueshape::report {

std::string render(const Finding& finding, Interface interface, bool in_colour) {
  // Bold red, yellow and cyan, in the order of Severity.
  static constexpr std::array<std::string_view, 3> kStyles = {"1;31", "1;33", "1;36"};
  const auto paint = [&](std::string_view style, const std::string& text) {
    return in_colour ? fmt::format("\x1b[{}m{}\x1b[0m", style, text) : text;
  };
  const std::string label = fmt::format("{}[{}]", name_of(finding.severity), name_of(finding.code));
  Table trace("lll");
  for (const auto& [name, op, shape] : finding.trace)
    trace.add({name, op, shape ? to_string(shape) : ""});
  std::string text =
      fmt::format("{}: {}\n{}", paint(kStyles[static_cast<size_t>(finding.severity)], label),
                  paint("1", printable(finding.message)), trace.render("  "));
  for (const Place& place : finding.places) {
    if (!place.source) continue;
    text += printable(
                fmt::format("  {}:{}: `{}`", place.source->file, place.source->line, place.name)) +
            '\n';
  }
  const std::string help = worded(finding, interface).help;
  if (help.empty()) return text;
  return text + fmt::format("  {}: {}\n", paint("1;32", "help"), printable(help));
}

}  // namespace trueshape::report

#include "cli/console.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include <fmt/format.h>

#include "cli/report_json.h"
#include "cli/text.h"
#include "core/base/borrowed_files.h"
#include "core/base/os.h"
#include "core/base/temporary.h"

namespace trueshape::cli {
namespace {

enum Status : uint8_t { kDone = 0, kWrong = 1, kBadUsage = 2, kUnverified = 3 };

bool takes_colour(std::FILE* stream) {
  const char* refusal = std::getenv("NO_COLOR");
  return os::is_terminal(stream) && (refusal == nullptr || *refusal == '\0');
}

}  // namespace

void Console::write(std::FILE* stream, std::string_view text) const {
  const bool is_written =
      std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
  if (!is_written && write_error_ == 0) write_error_ = errno;
}

std::string render(const Finding& finding, bool in_colour) {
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
  if (finding.help.empty()) return text;
  return text + fmt::format("  {}: {}\n", paint("1;32", "help"), printable(finding.help));
}

int exit_status(const Report& report) {
  if (std::ranges::count(report.findings, Code::kUsage, &Finding::code) > 0) return kBadUsage;
  const Verdict verdict = report.verdict();
  return verdict == Verdict::kOk ? kDone : verdict == Verdict::kError ? kWrong : kUnverified;
}

void Console::print(std::string_view text) const {
  require_unchanged_files();
  if (!is_json_ && !is_silent_) write(stdout, text);
}

void Console::announce(std::string_view text) const {
  print(text);
  if (write_error_ != 0) write(stderr, text);
}

int Console::close(int status) const {
  if (write_error_ == 0) return status;
  // Whoever closes a pipe has heard enough.
  if (write_error_ != EPIPE) {
    const Finding finding{.message = fmt::format("cannot write what the command prints: {}",
                                                 std::generic_category().message(write_error_))};
    write(stderr, render(finding, takes_colour(stderr)));
  }
  return status == kDone || status == kUnverified ? kWrong : status;
}

void Console::show(const Report& report, std::FILE* stream) {
  require_unchanged_files();
  if (is_json_ || is_silent_) return;
  for (const std::string& line : report.adjustments) {
    if (shown_.insert(line).second) write(stream, printable(line) + '\n');
  }
  for (const Finding& finding : report.findings) {
    if (shown_.insert(finding.message).second) write(stream, render(finding, takes_colour(stream)));
  }
}

void Console::halt(const Finding& finding) {
  const std::scoped_lock lock(ending_);
  if (has_ended_) return;
  Temporary::abandon_all();
  std::_Exit(Console(is_json_).abort({finding}));
}

int Console::finish(const Report& report, const Json::Object& extra) {
  const std::scoped_lock lock(ending_);
  has_ended_ = true;
  show(report);
  if (exit_status(report) != kDone) fault_ = report.findings.front();
  if (is_json_ && !is_silent_) {
    Json json = to_json(report);
    for (const auto& [key, value] : extra) json.member(key) = value;
    write(stdout, json.dump() + '\n');
  }
  return exit_status(report);
}

int Console::abort(const std::vector<Finding>& findings) {
  return finish({.findings = findings}, {{"format", nullptr}});
}

std::string describe_interface(const Report& report) {
  Table table("llll");
  for (const auto& [role, tensors] :
       {std::pair("input", &report.inputs), {"output", &report.outputs}}) {
    for (const auto& [name, dtype, shape] : *tensors) {
      table.add({role, name, std::string(name_of(dtype)), to_string(shape)});
    }
  }
  std::string text = fmt::format("format  {}\n{}", name_of(report.format), table.render());
  for (const std::string& requirement : report.requirements) {
    text += fmt::format("needs   {}\n", printable(requirement));
  }
  return text;
}

}  // namespace trueshape::cli

#include "cli/console.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include <fmt/format.h>

#include "core/base/borrowed_files.h"
#include "core/base/os.h"
#include "core/base/temporary_path.h"
#include "report/advice.h"
#include "report/finding_text.h"
#include "report/report_json.h"
#include "report/text.h"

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
  // A closed pipe gets no message, since its reader chose to stop reading.
  if (write_error_ != EPIPE) {
    const Finding finding{.message = fmt::format("cannot write what the command prints: {}",
                                                 std::generic_category().message(write_error_))};
    write(stderr, report::render(finding, report::Interface::kCommand, takes_colour(stderr)));
  }
  return status == kDone || status == kUnverified ? kWrong : status;
}

void Console::show(const Report& report, std::FILE* stream) {
  require_unchanged_files();
  if (is_json_ || is_silent_) return;
  for (const std::string& line : report.adjustments) {
    if (shown_.insert(line).second) write(stream, report::printable(line) + '\n');
  }
  for (const Finding& finding : report.findings) {
    if (shown_.insert(finding.message).second)
      write(stream, report::render(finding, report::Interface::kCommand, takes_colour(stream)));
  }
}

void Console::halt(const Finding& finding) {
  const std::scoped_lock lock(ending_);
  if (has_ended_) return;
  TemporaryPath::abandon_all();
  std::_Exit(Console(is_json_).abort({finding}));
}

int Console::finish(const Report& report, const Json::Object& extra) {
  const std::scoped_lock lock(ending_);
  has_ended_ = true;
  show(report);
  if (exit_status(report) != kDone)
    fault_ = report::worded(report.findings.front(), report::Interface::kCommand);
  if (is_json_ && !is_silent_) {
    Json json = report::to_json(report, report::Interface::kCommand);
    for (const auto& [key, value] : extra) json.member(key) = value;
    write(stdout, json.dump() + '\n');
  }
  return exit_status(report);
}

int Console::abort(const std::vector<Finding>& findings) {
  return finish({.findings = findings}, {{"format", nullptr}});
}

}  // namespace trueshape::cli

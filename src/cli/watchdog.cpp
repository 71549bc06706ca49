#include "cli/watchdog.h"

#include <atomic>
#include <cctype>
#include <cmath>
#include <csignal>

#include "base/fail.h"
#include "base/from_chars.h"
#include "base/memory_limit.h"
#include "base/os.h"
#include "base/temporary.h"
#include "cli/console.h"

namespace trueshape::cli {
namespace {

// In this time a process can fill some tens of megabytes.
constexpr std::chrono::milliseconds kWatchInterval{5};

std::atomic<int> fatal_signal = 0;

extern "C" void note_fatal_signal(int number) { fatal_signal = number; }

void obey_fatal_signal() {
  if (fatal_signal == 0) return;
  Temporary::abandon_all();
  std::signal(fatal_signal, SIG_DFL);
  std::raise(fatal_signal);
}

// "512M", "1.5GB", "2GiB". A bare number is refused, since tools disagree on its unit.
std::optional<size_t> bytes_of(const Arguments& arguments) {
  if (!arguments.has(kMaxMemory.flag)) return std::nullopt;
  const std::string text = arguments.text(kMaxMemory.flag);
  double count = 0;
  std::string unit = from_chars(text.data(), text.data() + text.size(), count).ptr;
  for (char& letter : unit) letter = static_cast<char>(std::toupper(static_cast<uint8_t>(letter)));
  for (const auto& [prefix, bits] : {std::pair<std::string, int>("M", 20), {"G", 30}, {"T", 40}}) {
    const double bytes = std::ldexp(count, bits);
    const bool is_unit = unit == prefix || unit == prefix + "B" || unit == prefix + "IB";
    if (is_unit && bytes >= 0x1p20 && bytes < 0x1p63)
      return std::min<uint64_t>(static_cast<uint64_t>(bytes), SIZE_MAX);
  }
  blame(kMaxMemory.flag, Code::kUsage, "--max-memory takes a size such as 512M or 4G, not `{}`",
        text);
}

std::optional<double> seconds_of(const Arguments& arguments) {
  const std::optional<double> seconds = arguments.number(kTimeout.flag);
  if (seconds && *seconds <= 0) blame(kTimeout.flag, Code::kUsage, "--timeout must be above 0");
  return seconds;
}

}  // namespace

Watchdog::Watchdog(const Arguments& arguments, Console& console)
    : console_(console),
      subject_(arguments.operands.empty() ? "trueshape" : arguments.operands.front()),
      most_bytes_(bytes_of(arguments)),
      most_seconds_(seconds_of(arguments)) {
  const bool may_write = arguments.has("-o") || arguments.operands.size() > 1;
  if (!may_write && !most_bytes_ && !most_seconds_) return;
  if (most_bytes_) limit_memory(*most_bytes_);
  thread_ = std::thread(&Watchdog::watch, this);
  for (const int number : {SIGINT, SIGTERM}) {
    earlier_handlers_.emplace_back(number, std::signal(number, note_fatal_signal));
    // A shell has its background jobs ignore Ctrl-C.
    if (earlier_handlers_.back().second == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

Watchdog::~Watchdog() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    is_dismissed_ = true;
  }
  dismissal_.notify_one();
  thread_.join();
  for (const auto& [number, handler] : earlier_handlers_) std::signal(number, handler);
  obey_fatal_signal();
}

void Watchdog::watch() {
  std::unique_lock lock(mutex_);
  while (!dismissal_.wait_for(lock, kWatchInterval, [&] { return is_dismissed_; })) {
    obey_fatal_signal();
    check_limits();
  }
}

void Watchdog::check_limits() const {
  const auto give_up = [&](const Option& limit, double amount, std::string_view unit) {
    console_.halt({.message = fmt::format("{}: gave up at the {:g} {} that {} allows", subject_,
                                          amount, unit, limit.flag),
                   .cause = std::string(limit.flag)});
  };
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  if (most_seconds_ && elapsed.count() > *most_seconds_) give_up(kTimeout, *most_seconds_, "s");
  if (most_bytes_ && os::memory_in_use() > *most_bytes_) {
    give_up(kMaxMemory, static_cast<double>(*most_bytes_ >> 20), "MiB");
  }
}

}  // namespace trueshape::cli

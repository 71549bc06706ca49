#include "cli/watchdog.h"

#include <cctype>
#include <cmath>

#include "cli/console.h"
#include "core/base/fail.h"
#include "core/base/from_chars.h"
#include "core/base/memory_limit.h"
#include "core/base/os.h"
#include "core/base/temporary_path.h"

namespace trueshape::cli {
namespace {

// The interval is short because a process can fill some tens of megabytes even in this time.
constexpr std::chrono::milliseconds kWatchInterval{5};

// `timeout` and npm deliver one signal twice, so a second signal counts only after this long.
constexpr std::chrono::seconds kEcho{1};
// A command is taken to be stuck if it has not polled this long after a limit was passed, and that
// is also far longer than any earlier gap between its polls.
constexpr std::chrono::seconds kLeastPatience{30};

Watchdog* current_watchdog = nullptr;

void die_of(int signal) {
  TemporaryPath::abandon_all();
  SignalTrap::reraise(signal);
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
  fail_with_cause(kMaxMemory.flag, Code::kUsage,
                  "--max-memory takes a size such as 512M or 4G, not `{}`", text);
}

std::optional<double> seconds_of(const Arguments& arguments) {
  const std::optional<double> seconds = arguments.number(kTimeout.flag);
  if (seconds && *seconds <= 0)
    fail_with_cause(kTimeout.flag, Code::kUsage, "--timeout must be above 0");
  return seconds;
}

}  // namespace

Watchdog::Watchdog(const Arguments& arguments, Console& console)
    : console_(console),
      subject_(arguments.operands.empty() ? "trueshape" : arguments.operands.front()),
      most_bytes_(bytes_of(arguments)),
      most_seconds_(seconds_of(arguments)) {
  current_watchdog = this;
  const bool may_write = arguments.has("-o") || arguments.has("--html") ||
                         arguments.has("--trace") || arguments.operands.size() > 1;
  if (!may_write && !most_bytes_ && !most_seconds_) return;
  if (most_bytes_) limit_memory(*most_bytes_);
  trap_.emplace();
  thread_ = std::thread(&Watchdog::watch, this);
}

Watchdog::~Watchdog() {
  current_watchdog = nullptr;
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    is_shut_down_ = true;
  }
  shutdown_signal_.notify_one();
  thread_.join();
  trap_.reset();
  if (!is_left_to_command_ && SignalTrap::first() != 0) die_of(SignalTrap::first());
}

Watchdog& Watchdog::current() { return *current_watchdog; }

void Watchdog::leave_to_command() {
  const std::scoped_lock lock(mutex_);
  is_left_to_command_ = true;
  SignalTrap::trap_ignored_interrupts();
}

bool Watchdog::should_stop() {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  longest_silence_ = std::max(longest_silence_, now - last_asked_.value_or(start_));
  last_asked_ = now;
  stop_reason_.signal = SignalTrap::first();
  is_stop_seen_ = stop_reason_.signal != 0 || stop_reason_.limit;
  return is_stop_seen_;
}

Watchdog::StopReason Watchdog::take_stop_reason() {
  const std::scoped_lock lock(mutex_);
  is_stop_seen_ = true;
  return stop_reason_;
}

void Watchdog::watch() {
  std::unique_lock lock(mutex_);
  while (!shutdown_signal_.wait_for(lock, kWatchInterval, [&] { return is_shut_down_; })) {
    handle_signals();
    handle_limits();
  }
}

void Watchdog::handle_signals() {
  if (SignalTrap::first() == 0) return;
  if (!is_left_to_command_) die_of(SignalTrap::first());
  if (!signalled_) signalled_ = Clock::now();
  const int repeated = SignalTrap::take_repeated();
  if (repeated != 0 && Clock::now() - *signalled_ > kEcho) die_of(repeated);
}

void Watchdog::handle_limits() {
  if (is_stop_seen_) return;
  if (!stop_reason_.limit) {
    stop_reason_.limit = passed_limit();
    limit_noticed_ = Clock::now();
  }
  if (!stop_reason_.limit) return;
  const auto patience = std::max<Clock::duration>(kLeastPatience, 3 * longest_silence_);
  // A command that has never called should_stop() has nothing to save.
  const bool is_stuck = !last_asked_ || Clock::now() - limit_noticed_ > patience;
  if (is_stuck || (most_bytes_ && os::memory_in_use() / 2 > *most_bytes_))
    console_.halt(*stop_reason_.limit);
}

std::optional<Finding> Watchdog::passed_limit() const {
  const auto give_up = [&](const Option& limit, double amount, std::string_view unit) {
    return Finding{.message = fmt::format("{}: gave up at the {:g} {} that {} allows", subject_,
                                          amount, unit, limit.flag),
                   .cause = std::string(limit.flag)};
  };
  const std::chrono::duration<double> elapsed = Clock::now() - start_;
  if (most_seconds_ && elapsed.count() > *most_seconds_)
    return give_up(kTimeout, *most_seconds_, "s");
  if (most_bytes_ && os::memory_in_use() > *most_bytes_)
    return give_up(kMaxMemory, static_cast<double>(*most_bytes_ >> 20), "MiB");
  return std::nullopt;
}

}  // namespace trueshape::cli

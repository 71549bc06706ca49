#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "cli/command.h"
#include "cli/signals.h"
#include "trueshape/finding.h"

namespace trueshape::cli {

constexpr Option kMaxMemory{"--max-memory", "SIZE", "give up beyond this much memory: 512M, 4G"};
constexpr Option kTimeout{"--timeout", "SECONDS", "give up after this long"};

// While a Watchdog exists, it ends the process at --max-memory, at --timeout or at a signal, after
// removing half-written files. It has its own thread, so that no loop needs to poll it.
class Watchdog {
 public:
  // What has told a command to stop: a signal, or a limit.
  struct StopReason {
    int signal = 0;
    std::optional<Finding> limit;
  };

  Watchdog(const Arguments& arguments, Console& console);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  // The watchdog of the command that is running.
  static Watchdog& current();

  // For a command that has work to save. From now on the command polls should_stop() and stops
  // itself. It is ended only by a repeated signal, or if it passes a limit and does not poll in
  // time.
  void leave_to_command();
  bool should_stop();
  // Returns what has stopped the command's work, if anything. No limit ends the command after this.
  StopReason take_stop_reason();

 private:
  using Clock = std::chrono::steady_clock;

  void watch();
  // The caller of these must hold the mutex.
  void handle_signals();
  void handle_limits();
  std::optional<Finding> passed_limit() const;

  Console& console_;
  std::string subject_;
  std::optional<size_t> most_bytes_;
  std::optional<double> most_seconds_;
  Clock::time_point start_ = Clock::now();
  std::optional<SignalTrap> trap_;

  std::mutex mutex_;
  std::condition_variable shutdown_signal_;
  bool is_shut_down_ = false;
  bool is_left_to_command_ = false;
  StopReason stop_reason_;
  bool is_stop_seen_ = false;
  std::optional<Clock::time_point> last_asked_;
  Clock::duration longest_silence_{};
  std::optional<Clock::time_point> signalled_;
  Clock::time_point limit_noticed_;
  std::thread thread_;
};

}  // namespace trueshape::cli

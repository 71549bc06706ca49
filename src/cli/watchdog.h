#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "cli/command.h"

namespace trueshape::cli {

constexpr Option kMaxMemory{"--max-memory", "SIZE", "give up beyond this much memory: 512M, 4G"};
constexpr Option kTimeout{"--timeout", "SECONDS", "give up after this long"};

// While it lives, ends the process at --max-memory, at --timeout or at a signal, and first removes
// what is half written. It works from a thread of its own, so that no loop needs to ask it.
class Watchdog {
 public:
  Watchdog(const Arguments& arguments, Console& console);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

 private:
  void watch();
  void check_limits() const;

  Console& console_;
  std::string subject_;
  std::optional<size_t> most_bytes_;
  std::optional<double> most_seconds_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::vector<std::pair<int, void (*)(int)>> earlier_handlers_;

  std::mutex mutex_;
  std::condition_variable dismissal_;
  bool is_dismissed_ = false;
  std::thread thread_;
};

}  // namespace trueshape::cli

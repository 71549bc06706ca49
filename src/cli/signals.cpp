#include "cli/signals.h"

#include <atomic>
#include <csignal>

namespace trueshape::cli {
namespace {

std::atomic<int> first_signal = 0;
std::atomic<int> repeated_signal = 0;

extern "C" void note_signal(int number) {
  int none = 0;
  if (!first_signal.compare_exchange_strong(none, number) &&
      (number == SIGINT || number == SIGTERM)) {
    repeated_signal = number;
  }
}

// The signals that end a process, except those of a crash, after which a program cannot go on.
std::vector<int> ending_signals() {
  std::vector<int> numbers = {SIGHUP,  SIGINT,  SIGQUIT, SIGABRT, SIGUSR1, SIGUSR2,  SIGPIPE,
                              SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ, SIGPROF, SIGVTALRM};
#ifdef __linux__
  numbers.insert(numbers.end(), {SIGIO, SIGPWR, SIGSTKFLT});
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) numbers.push_back(number);
#endif
  return numbers;
}

}  // namespace

SignalTrap::SignalTrap() {
  first_signal = repeated_signal = 0;
  for (const int number : ending_signals()) {
    earlier_handlers_.emplace_back(number, std::signal(number, note_signal));
    // A signal that was being ignored, as under nohup, stays ignored.
    if (earlier_handlers_.back().second == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

SignalTrap::~SignalTrap() {
  for (const auto& [number, handler] : earlier_handlers_) std::signal(number, handler);
}

void SignalTrap::trap_ignored_interrupts() { std::signal(SIGINT, note_signal); }

int SignalTrap::first() { return first_signal; }

int SignalTrap::take_repeated() { return repeated_signal.exchange(0); }

void SignalTrap::reraise(int number) {
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace trueshape::cli

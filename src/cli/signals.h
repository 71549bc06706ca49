#pragma once

#include <utility>
#include <vector>

namespace trueshape::cli {

// While a SignalTrap exists, the signals that would end the process are only recorded. Only one may
// exist at a time.
class SignalTrap {
 public:
  SignalTrap();
  SignalTrap(const SignalTrap&) = delete;
  SignalTrap& operator=(const SignalTrap&) = delete;
  ~SignalTrap();

  // Records Ctrl-C even in a background job, which a shell starts with that signal ignored.
  static void trap_ignored_interrupts();

  // The first signal that has arrived, or 0.
  static int first();
  // Ctrl-C or SIGTERM, if one has come after the first signal and since the last call, or 0.
  static int take_repeated();
  // Ends the process as the signal would have.
  static void reraise(int number);

 private:
  std::vector<std::pair<int, void (*)(int)>> earlier_handlers_;
};

}  // namespace trueshape::cli

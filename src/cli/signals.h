#pragma once

#include <utility>
#include <vector>

namespace trueshape::cli {

// While it lives, the signals that would end the process are only noted. There is one at a time.
class SignalTrap {
 public:
  SignalTrap();
  SignalTrap(const SignalTrap&) = delete;
  SignalTrap& operator=(const SignalTrap&) = delete;
  ~SignalTrap();

  // A shell has its background jobs ignore Ctrl-C. This has even those take note of it.
  static void trap_ignored_interrupts();

  // The first that has come, or 0.
  static int first();
  // Ctrl-C or SIGTERM, if one has come after the first signal and since the last call, or 0.
  static int take_repeated();
  // Ends the process as the signal would have.
  static void reraise(int number);

 private:
  std::vector<std::pair<int, void (*)(int)>> earlier_handlers_;
};

}  // namespace trueshape::cli

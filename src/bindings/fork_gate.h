#pragma once

#include <condition_variable>
#include <mutex>

namespace trueshape::bindings {

// A forked process has only the thread that forked. Whatever another thread was doing in the engine
// would stay half done there, and its locks would stay held. So threads call enter() and leave()
// around their use of the engine, and a fork waits until none is inside.
class ForkGate {
 public:
  static ForkGate& shared();

  void enter();
  void leave();

  // Call this before a fork. It returns once no other thread is inside, and lets none enter.
  void close();
  void reopen_in_parent();
  static void reopen_in_child();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int inside_ = 0;
  int forks_ = 0;  // that are waiting, or under way
};

}  // namespace trueshape::bindings

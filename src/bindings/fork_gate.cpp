#include "bindings/fork_gate.h"

namespace trueshape::bindings {
namespace {

ForkGate*& current_gate() {
  static auto* gate = new ForkGate();
  return gate;
}

// A thread that is inside may itself fork, in the Python code that the engine has traced.
int& own_visits() {
  thread_local int visits = 0;
  return visits;
}

}  // namespace

ForkGate& ForkGate::shared() { return *current_gate(); }

void ForkGate::enter() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return forks_ == 0; });
  ++inside_;
  ++own_visits();
}

void ForkGate::leave() {
  const std::scoped_lock lock(mutex_);
  --inside_;
  --own_visits();
  if (forks_ > 0) changed_.notify_all();
}

void ForkGate::close() {
  std::unique_lock lock(mutex_);
  ++forks_;
  changed_.wait(lock, [&] { return inside_ == own_visits(); });
}

void ForkGate::reopen_in_parent() {
  const std::scoped_lock lock(mutex_);
  --forks_;
  changed_.notify_all();
}

// The parent's other threads, which the child lacks, may have been waiting at the old gate. So that
// gate can be neither used nor destroyed.
void ForkGate::reopen_in_child() {
  current_gate() = new ForkGate();
  current_gate()->inside_ = own_visits();
}

}  // namespace trueshape::bindings

#include "bindings/fork_gate.h"

namespace trueshape::bindings {
namespace {

ForkGate*& current_gate() {
  static auto* gate = new ForkGate();
  return gate;
}

}  // namespace

ForkGate& ForkGate::shared() { return *current_gate(); }

void ForkGate::enter() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return forks_ == 0; });
  ++inside_;
}

void ForkGate::leave() {
  const std::scoped_lock lock(mutex_);
  if (--inside_ == 0 && forks_ > 0) changed_.notify_all();
}

void ForkGate::close() {
  std::unique_lock lock(mutex_);
  ++forks_;
  changed_.wait(lock, [&] { return inside_ == 0; });
}

void ForkGate::reopen_in_parent() {
  const std::scoped_lock lock(mutex_);
  --forks_;
  changed_.notify_all();
}

// The parent's other threads, which the child lacks, may have been waiting at the old gate. So that
// gate can be neither used nor destroyed.
void ForkGate::reopen_in_child() { current_gate() = new ForkGate(); }

}  // namespace trueshape::bindings

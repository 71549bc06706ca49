#include "core/base/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <limits>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include <hwy/cache_control.h>

#include "core/base/os.h"
#include "core/base/subnormals.h"

namespace trueshape {
namespace {

using Body = FunctionRef<void(int64_t, int)>;

// The alignment that prevents false sharing: two cache lines, since processors fetch them in pairs.
constexpr size_t kUnshared = 128;

// A thread's remaining tasks. Both ends of the range share one word, so a single compare-and-swap
// claims a task.
class alignas(kUnshared) Stripe {
 public:
  static constexpr int64_t kMaxTasks = std::numeric_limits<uint32_t>::max();
  static constexpr int64_t kNone = -1;

  void assign(uint64_t begin, uint64_t end) {
    range_.store(end << 32 | begin, std::memory_order_release);
  }

  int64_t take(bool from_front) {
    uint64_t range = range_.load();
    while (true) {
      const auto begin = static_cast<int64_t>(range & kMaxTasks);
      const auto end = static_cast<int64_t>(range >> 32);
      if (begin == end) return kNone;
      const uint64_t rest = from_front ? range + 1 : range - (uint64_t{1} << 32);
      if (range_.compare_exchange_weak(range, rest)) return from_front ? begin : end - 1;
    }
  }

 private:
  std::atomic<uint64_t> range_ = 0;
};

// Lets threads wait for a change in atomic variables. They spin at first, and then sleep.
class alignas(kUnshared) Signal {
 public:
  template <class Condition>
  void wait(const Condition& ready) {
    if (spin_until(ready)) return;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, ready);
    --sleepers_;
  }

  // Call after making the condition true.
  void notify() {
    if (sleepers_ == 0) return;
    const std::scoped_lock lock(mutex_);
    wake_.notify_all();
  }

 private:
  // Waking a sleeper takes about 50 us, longer than many ops. The spin outlasts the gaps within a
  // run and yields as it goes, in case the thread that we wait for needs this core.
  template <class Condition>
  static bool spin_until(const Condition& ready) {
    constexpr std::chrono::microseconds kPatience(500);
    constexpr int kPausesPerYield = 512;
    std::chrono::steady_clock::time_point deadline;
    for (bool first = true;; first = false) {
      for (int i = 0; i < kPausesPerYield; ++i) {
        if (ready()) return true;
        hwy::Pause();
      }
      const auto now = std::chrono::steady_clock::now();
      if (first) deadline = now + kPatience;
      if (now > deadline) return false;
      std::this_thread::yield();
    }
  }

  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
};

class Workers {
 public:
  explicit Workers(int threads) : stripes_(threads) {
    workers_.reserve(threads - 1);
    try {
      for (int thread = 1; thread < threads; ++thread) {
        workers_.emplace_back([this, thread] { serve(thread); });
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
      // Carry on with the threads that were granted; the other stripes stay empty.
    }
  }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  ~Workers() {
    stopping_ = true;
    ++loop_;
    started_.notify();
    for (std::thread& worker : workers_) worker.join();
  }

  int size() const { return static_cast<int>(workers_.size()) + 1; }

  // A forked process has none of its parent's threads.
  bool are_of_this_process() const { return forks_ == os::fork_count(); }

  // Returns false, having run nothing, if another loop has the threads.
  bool try_run(int64_t tasks, const Body& body) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    body_ = &body;
    unfinished_.store(tasks, std::memory_order_relaxed);
    const int threads = size();
    const auto boundary = [&](int thread) { return (tasks * thread + threads - 1) / threads; };
    for (int t = 0; t < threads; ++t) stripes_[t].assign(boundary(t), boundary(t + 1));
    ++loop_;
    started_.notify();
    work(0);
    finished_.wait([&] { return unfinished_ == 0; });

    const std::exception_ptr error = std::exchange(error_, nullptr);
    if (error) failed_ = false;
    busy_.store(false, std::memory_order_release);
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  void serve(int thread) {
    const FlushSubnormals flush;
    for (uint64_t seen = 0;;) {
      started_.wait([&] { return loop_ != seen; });
      seen = loop_;
      if (stopping_) return;
      work(thread);
    }
  }

  // A late worker may find itself in a newer loop than the one that woke it. That is harmless: it
  // reads `body_` only while it holds a task, and no loop ends before its tasks are counted.
  void work(int thread) {
    int64_t done = 0;
    for (size_t i = 0; i < stripes_.size(); ++i) {
      Stripe& stripe = stripes_[(thread + i) % stripes_.size()];
      for (int64_t task = 0; (task = stripe.take(i == 0)) != Stripe::kNone; ++done) {
        run_task(task, thread);
      }
    }
    if (done > 0 && unfinished_.fetch_sub(done) == done) finished_.notify();
  }

  void run_task(int64_t task, int thread) {
    if (failed_.load(std::memory_order_relaxed)) return;
    try {
      (*body_)(task, thread);
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  // Written by the caller and watched by the workers.
  alignas(kUnshared) std::atomic<uint64_t> loop_ = 0;
  const Body* body_ = nullptr;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> failed_ = false;

  alignas(kUnshared) std::atomic<int64_t> unfinished_ = 0;
  std::exception_ptr error_;
  std::atomic<bool> busy_ = false;

  Signal started_;
  Signal finished_;
  std::vector<Stripe> stripes_;
  std::vector<std::thread> workers_;
  int forks_ = os::fork_count();
};

}  // namespace

// Starts new workers after a fork. The old Workers object is leaked, since its threads do not exist
// in the child and joining them would never return.
class ThreadPool::Team {
 public:
  explicit Team(int threads) : workers_(new Workers(threads)), size_(workers_.load()->size()) {}
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team() {
    if (workers_.load()->are_of_this_process()) delete workers_.load();
  }

  int size() const { return size_; }

  Workers& workers() {
    Workers* current = workers_;
    if (current->are_of_this_process()) return *current;
    auto fresh = std::make_unique<Workers>(size_);
    return workers_.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
  }

 private:
  std::atomic<Workers*> workers_;
  int size_;
};

ThreadPool::ThreadPool(int threads) {
  threads = std::max(threads, 1);
#ifdef __EMSCRIPTEN__
  // A web worker is slow to start, and a page that waits for one to end may wait for ever. So pools
  // share their threads, which last as long as the page.
  static std::mutex mutex;
  static auto& teams = *new std::map<int, std::shared_ptr<Team>>();
  const std::scoped_lock lock(mutex);
  if (!teams[threads]) teams[threads] = std::make_shared<Team>(threads);
  team_ = teams[threads];
#else
  team_ = std::make_shared<Team>(threads);
#endif
}

ThreadPool::~ThreadPool() = default;

int ThreadPool::size() const { return team_->size(); }

void ThreadPool::parallel_for(int64_t tasks, Body body) {
  const bool worth_sharing = tasks > 1 && tasks <= Stripe::kMaxTasks && size() > 1;
  if (worth_sharing && team_->workers().try_run(tasks, body)) return;
  for (int64_t task = 0; task < tasks; ++task) body(task, 0);
}

}  // namespace trueshape

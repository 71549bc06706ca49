#include "core/base/thread_pool.h"

#include <atomic>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

namespace trueshape {
namespace {

TEST(ThreadPool, RunsEveryTaskOnceAndNeverSharesAThreadNumber) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    ASSERT_EQ(pool.size(), threads);
    std::vector<std::atomic<int>> users(threads);
    for (int tasks = 0; tasks < 200; ++tasks) {
      std::vector<int> runs(tasks);
      pool.parallel_for(tasks, [&](int64_t task, int thread) {
        EXPECT_EQ(++users.at(thread), 1);
        ++runs[task];
        --users[thread];
      });
      ASSERT_THAT(runs, testing::Each(1));
    }
  }
}

// In a suite of its own, since ThreadSanitizer lets no forked process start threads.
TEST(Fork, GivesAPoolWorkersOfItsOwn) {
  auto used = std::make_unique<ThreadPool>(2);
  auto unused = std::make_unique<ThreadPool>(2);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    // Neither task ends before both have begun.
    std::atomic<int> begun = 0;
    used->parallel_for(2, [&](int64_t, int) {
      for (++begun; begun < 2;) std::this_thread::yield();
    });
    used.reset();
    unused.reset();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(ThreadPool, OthersFinishTheStripeOfAThreadThatIsHeldUp) {
  ThreadPool pool(2);
  std::atomic<int> finished = 0;
  std::atomic<bool> first = true;
  pool.parallel_for(10, [&](int64_t, int) {
    if (first.exchange(false)) {
      while (finished < 9) std::this_thread::yield();
    }
    ++finished;
  });
  EXPECT_EQ(finished, 10);
}

TEST(ThreadPool, HandsAnExceptionToTheCallerAndStaysUsable) {
  ThreadPool pool(3);
  const auto fail_late = [](int64_t task, int) {
    if (task >= 50) throw std::runtime_error("late");
  };
  EXPECT_THROW(pool.parallel_for(100, fail_late), std::runtime_error);
  std::atomic<int> runs = 0;
  pool.parallel_for(100, [&](int64_t, int) { ++runs; });
  EXPECT_EQ(runs, 100);
}

TEST(ThreadPool, ServesNestedAndConcurrentCalls) {
  ThreadPool pool(3);
  std::atomic<int> runs = 0;
  const auto call = [&] {
    for (int i = 0; i < 50; ++i) {
      pool.parallel_for(4,
                        [&](int64_t, int) { pool.parallel_for(5, [&](int64_t, int) { ++runs; }); });
    }
  };
  std::thread other(call);
  call();
  other.join();
  EXPECT_EQ(runs, 2 * 50 * 4 * 5);
}

}  // namespace
}  // namespace trueshape

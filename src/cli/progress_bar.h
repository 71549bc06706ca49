#pragma once

#include <chrono>

#include "trueshape/training.h"

namespace trueshape::cli {

// One line on stderr that shows a training's loss, speed and time left. It shows nothing unless
// stderr is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(int64_t epochs);

  // Draws a few times a second, however often it is called.
  void update(const Progress& progress);
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  int64_t epochs_;
  bool is_wanted_;
  bool is_drawn_ = false;
  Clock::time_point start_;  // of the second step, since the first one warms up
  Clock::time_point drawn_;
  int64_t steps_ = 0;
};

}  // namespace trueshape::cli

#include "cli/progress_bar.h"

#include <fmt/format.h>

#include "core/base/os.h"

namespace trueshape::cli {
namespace {

constexpr std::chrono::milliseconds kInterval(100);
constexpr int64_t kBarWidth = 16;

std::string describe_time(double seconds) {
  const auto whole = static_cast<int64_t>(std::min(seconds, 1e9));
  if (whole >= 3600) return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
  return whole >= 60 ? fmt::format("{}m{:02}s", whole / 60, whole % 60) : fmt::format("{}s", whole);
}

}  // namespace

ProgressBar::ProgressBar(int64_t epochs) : epochs_(epochs), is_wanted_(os::is_terminal(stderr)) {}

void ProgressBar::update(const Progress& progress) {
  if (!is_wanted_) return;
  const Clock::time_point now = Clock::now();
  if (steps_++ == 0) start_ = now;
  if (now - drawn_ < kInterval) return;
  drawn_ = now;
  is_drawn_ = true;
  const int64_t filled = kBarWidth * progress.step / progress.steps;
  std::string line = fmt::format("epoch {}/{} [{:=<{}}{:{}}] loss {:#.4g}", progress.epoch, epochs_,
                                 "", filled, "", kBarWidth - filled, progress.loss);
  if (steps_ > 1) {
    const double seconds = std::chrono::duration<double>(now - start_).count() / (steps_ - 1);
    const double left = static_cast<double>(epochs_) * progress.steps - steps_;
    line += fmt::format("  {:.0f} samples/s  {} left", progress.samples / (seconds * progress.step),
                        describe_time(left * seconds));
  }
  std::fputs(fmt::format("\r{}\x1b[K", line).c_str(), stderr);
}

void ProgressBar::clear() {
  if (is_drawn_) std::fputs("\r\x1b[K", stderr);
  is_drawn_ = false;
}

}  // namespace trueshape::cli

#include "core/base/borrowed_files.h"

#include <algorithm>
#include <csignal>
#include <fstream>

#include "core/base/memory_limit.h"
#include "core/base/os.h"
#include "core/base/output_file.h"
#include "support/findings.h"
#include "support/scratch_folder.h"

namespace trueshape {
namespace {

using enum BorrowedFiles::Purpose;

class LargeFile : public testing::Test {
 protected:
  static constexpr size_t kSize = 2 << 20;

  // A write in the same tick of the clock would leave no trace.
  LargeFile() {
    fill('a');
    last_write_time(path_, last_write_time(path_) - std::chrono::seconds(1));
  }

  void fill(char letter) const { std::ofstream(path_) << std::string(kSize, letter); }
  static bool is_intact(const Bytes& file) { return std::ranges::count(file.view(), 'a') == kSize; }

  ScratchFolder folder_;
  std::filesystem::path path_ = folder_ / "large";
};

TEST_F(LargeFile, IsCopiedUnlessItIsBorrowed) {
  const Bytes in_memory = os::map_file(path_);
  const BorrowScope borrowing(kTraining);
  limit_memory(kSize / 2);
  const Bytes on_disk = os::map_file(path_);
  limit_memory(SIZE_MAX);
  fill('b');
  resize_file(path_, 1);
  os::release_file_pages(in_memory.data(), kSize);
  os::release_file_pages(on_disk.data(), kSize);
  EXPECT_TRUE(is_intact(in_memory));
  EXPECT_TRUE(is_intact(on_disk));
  EXPECT_NO_THROW(require_unchanged_files());
}

TEST_F(LargeFile, CutShortWhileBorrowedIsAFindingAndNoSignal) {
  const BorrowScope borrowing(kComputing);
  const Bytes file = os::map_file(path_);
  resize_file(path_, 1);
  EXPECT_FALSE(is_intact(file));
  EXPECT_THAT(require_unchanged_files, fails_with(Code::kBadFile, "large was changed"));
}

TEST_F(LargeFile, OverwrittenWhileBorrowedLetsNothingBeWritten) {
  const BorrowScope borrowing(kComputing);
  {
    const Bytes file = os::map_file(path_);
    fill('b');
    remove(path_);
  }
  EXPECT_THAT([&] { write_file(folder_ / "out", "mixed"); },
              fails_with(Code::kBadFile, "large was changed"));
  EXPECT_FALSE(exists(folder_ / "out"));
}

TEST_F(LargeFile, MayBeReplacedWhileBorrowedAndChangedAfterwards) {
  const BorrowScope borrowing(kComputing);
  const Bytes file = os::map_file(path_);
  write_file(path_, std::string(kSize, 'b'));
  os::map_file(path_);
  resize_file(path_, 1);
  EXPECT_TRUE(is_intact(file));
  EXPECT_NO_THROW(require_unchanged_files());
}

TEST_F(LargeFile, LeavesOtherBusErrorsToTheirHandler) {
  static volatile std::sig_atomic_t caught = 0;
  const auto earlier = std::signal(SIGBUS, [](int) { caught = 1; });
  {
    const BorrowScope borrowing(kComputing);
    const Bytes file = os::map_file(path_);
    std::raise(SIGBUS);
  }
  std::signal(SIGBUS, earlier);
  EXPECT_EQ(caught, 1);
}

TEST_F(LargeFile, HasItsChecksumTestedByACheckOnlyOnceItIsUsed) {
  int tests = 0;
  const BorrowScope borrowing(kChecking);
  const Bytes file = os::map_file(path_);
  verify_checksum(file.slice(10, kSize - 20), [&] { ++tests; });
  verify_before_use(file.slice(0, 10));
  verify_before_use(file.slice(kSize - 10));
  EXPECT_EQ(tests, 0);
  verify_before_use(file.slice(100, 4));
  verify_before_use(file.slice(200, 4));
  EXPECT_EQ(tests, 1);
}

}  // namespace
}  // namespace trueshape

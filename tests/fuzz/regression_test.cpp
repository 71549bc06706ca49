// The inputs that once broke a target. A crash, a hang or any exception but an Error fails this.
#include <gmock/gmock.h>

#include "core/base/os.h"
#include "fuzz/targets.h"
#include "support/findings.h"

namespace trueshape::fuzz {
namespace {

TEST(Fuzz, WhatOnceBrokeATargetGivesAResultOrAnError) {
  int inputs = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator("tests/fuzz/found")) {
    if (file.is_directory()) continue;
    const Target target = targets().at(file.path().parent_path().filename().string());
    EXPECT_NO_THROW(feed(target, os::map_file(file).view())) << file;
    ++inputs;
  }
  EXPECT_GT(inputs, 0);
}

TEST(Fuzz, ACheckpointCannotRepeatALongKeyWithoutLimit) {
  using namespace std::string_literals;
  // Each entry starts with the lengths of what it shares, of what it adds, and of its value.
  std::string block = "\0\x80\x40\0"s + std::string(8192, 'k');
  for (int i = 0; i < 1000; ++i) block += "\x80\x40\0\0"s;
  block += std::string(5, '\0');
  EXPECT_THAT([&] { fuzz_checkpoint(Bytes("input", block)); },
              fails_with(Code::kBadFile, "a key is invalid"));
}

}  // namespace
}  // namespace trueshape::fuzz

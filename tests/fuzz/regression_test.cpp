// The inputs that once broke a target. A crash, a hang or any exception but an Error fails this.
#include <gmock/gmock.h>

#include "base/os.h"
#include "fuzz/targets.h"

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

}  // namespace
}  // namespace trueshape::fuzz

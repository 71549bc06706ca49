// Helpers for tests of bad input.
#pragma once

#include <string>

#include <gmock/gmock.h>

#include "trueshape/finding.h"

namespace trueshape {

// Matches a callable that throws a finding of `code` whose message has `words`.
inline auto fails_with(Code code, const std::string& words = "") {
  using testing::Field;
  const auto finding = [](const Error& error) { return error.finding(); };
  return testing::Throws<Error>(testing::ResultOf(
      finding, testing::AllOf(Field(&Finding::code, code),
                              Field(&Finding::message, testing::HasSubstr(words)))));
}

}  // namespace trueshape

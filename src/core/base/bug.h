#pragma once

#include <exception>

#include "core/base/fail.h"

namespace trueshape {

// For an exception that is no Error, and so was never meant to be thrown.
inline Finding bug_finding(const std::exception& error) {
  return {.code = Code::kInternalError,
          .message = fmt::format("Trueshape has a bug: {}", error.what())};
}

}  // namespace trueshape

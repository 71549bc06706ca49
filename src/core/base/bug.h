#pragma once

#include <exception>

#include "core/base/fail.h"

namespace trueshape {

// Describes an exception that is not an Error. Bad input never throws those, so it is a bug.
inline Finding bug_finding(const std::exception& error) {
  return {.code = Code::kInternalError,
          .message = fmt::format("Trueshape has a bug: {}", error.what())};
}

}  // namespace trueshape

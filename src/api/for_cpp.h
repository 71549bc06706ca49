#pragma once

#include <concepts>

#include "report/advice.h"

namespace trueshape {

// Words the findings in the result of a public function for C++. The other interfaces call these
// functions too, and then word the findings again in their own terms.
template <class Result>
Result for_cpp(Result result) {
  if constexpr (std::same_as<Result, Report>) {
    report::word_all(result.findings, report::Interface::kCpp);
  } else if constexpr (requires { result.report; }) {
    report::word_all(result.report.findings, report::Interface::kCpp);
  }
  return result;
}

// Like for_cpp, but runs `work`, and also words the findings of any Error that it throws.
template <std::invocable Work>
auto run_for_cpp(const Work& work) {
  try {
    return for_cpp(work());
  } catch (Error& error) {
    report::word_all(error.findings(), report::Interface::kCpp);
    throw;
  }
}

}  // namespace trueshape

#pragma once

#include <cstdint>

namespace trueshape::report {

// The way in which somebody uses Trueshape. Advice is worded in that interface's own terms.
enum class Interface : uint8_t { kCommand, kCpp, kPython, kJavaScript, kPage };

}  // namespace trueshape::report

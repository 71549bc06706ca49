// Stands in for RE2's logging in the WebAssembly build. Trueshape asks RE2 to be quiet, and the
// streams that it would log to would bring in all of the C++ library's locales.
#pragma once

#include <cassert>

#include "util/util.h"

struct Unlogged {
  template <class T>
  Unlogged& operator<<(const T& /*ignored*/) {
    return *this;
  }
};

#define LOG(severity) Unlogged()
#define DCHECK(condition) assert(condition)
#define DCHECK_EQ(a, b) DCHECK((a) == (b))
#define DCHECK_NE(a, b) DCHECK((a) != (b))
#define DCHECK_LE(a, b) DCHECK((a) <= (b))
#define DCHECK_LT(a, b) DCHECK((a) < (b))
#define DCHECK_GE(a, b) DCHECK((a) >= (b))
#define DCHECK_GT(a, b) DCHECK((a) > (b))

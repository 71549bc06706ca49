#pragma once

#include "engine/cpu/workspace.h"

namespace trueshape::cpu {

// A small result that sums over a long axis, as a weight's gradient sums over all pixels. Threads
// take chunks of that axis, each with a result of its own. The chunks do not depend on the number
// of threads, so neither does the rounding.
class PartialSums {
 public:
  // No chunk is shorter than `least`, unless it is the only one. Uses Workspace::shared().
  PartialSums(Workspace& workspace, int64_t length, int64_t least, int64_t floats, float* result);

  int64_t chunks() const { return chunks_; }
  Range range(int64_t chunk) const { return Range::part(length_, chunk, chunks_); }
  // A chunk's partial sum. Its contents are unspecified until the chunk's task has written them.
  float* of(int64_t chunk) const { return partials_ + chunk * floats_; }

  void add_up() const;

 private:
  Workspace& workspace_;
  int64_t length_;
  int64_t floats_;
  int64_t chunks_;
  float* result_;
  float* partials_;
};

}  // namespace trueshape::cpu

#include "cli/ranks.h"

#include <cstdlib>

#include <fmt/format.h>

#include "train/ranks/ranks.h"

namespace trueshape::cli {

void join_ranks(Console& console) {
  Ranks::world().join();
  if (Ranks::world().index() > 0) console.silence();
}

int leave_ranks(const Console& console, int status) {
  Ranks& ranks = Ranks::world();
  if (ranks.count() == 1) return status;
  std::optional<Finding> fault = console.fault();
  if (ranks.leave(fault)) {
    ranks.finalize();
    return ranks.index() == 0 ? status : 0;
  }
  if (fault && ranks.index() > 0) {
    fault->message += fmt::format(" (on rank {})", ranks.index());
    Console(console.is_json()).abort({*fault});
  }
  // Another thread may be inside MPI, so nothing may be torn down.
  std::_Exit(status);
}

}  // namespace trueshape::cli

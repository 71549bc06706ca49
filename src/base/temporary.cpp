#include "base/temporary.h"

#include <random>
#include <set>

#include <fmt/format.h>

namespace trueshape {
namespace {

struct Temporaries {
  static Temporaries& all() {
    static Temporaries temporaries;
    return temporaries;
  }

  std::mutex mutex;
  std::set<std::filesystem::path> paths;
};

void discard(const std::filesystem::path& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

}  // namespace

// The name is not made from that of `place`, which may be as long as a name can be.
Temporary::Temporary(const std::filesystem::path& place)
    : path_(place.parent_path() / fmt::format("trueshape-{:08x}.part", std::random_device()())) {
  const auto lock = hold();
  Temporaries::all().paths.insert(path_);
}

Temporary::~Temporary() {
  const auto lock = hold();
  discard(path_);
  Temporaries::all().paths.erase(path_);
}

void Temporary::abandon_all() {
  Temporaries::all().mutex.lock();
  for (const std::filesystem::path& path : Temporaries::all().paths) discard(path);
}

std::unique_lock<std::mutex> Temporary::hold() {
  return std::unique_lock(Temporaries::all().mutex);
}

}  // namespace trueshape

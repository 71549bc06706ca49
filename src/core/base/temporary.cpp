#include "core/base/temporary.h"

#include <random>
#include <set>

#include <fmt/format.h>

namespace trueshape {
namespace {

constexpr std::string_view kNameStart = "trueshape-";
constexpr std::string_view kNameEnd = ".part";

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

// The name does not include the final name, which may already have the greatest length allowed.
Temporary::Temporary(const std::filesystem::path& folder)
    : path_(folder / fmt::format("{}{:08x}{}", kNameStart, std::random_device()(), kNameEnd)) {
  const auto lock = hold();
  Temporaries::all().paths.insert(path_);
}

Temporary::~Temporary() {
  const auto lock = hold();
  discard(path_);
  Temporaries::all().paths.erase(path_);
}

bool Temporary::is_one(const std::filesystem::path& path) {
  const std::string name = path.filename().string();
  return name.starts_with(kNameStart) && name.ends_with(kNameEnd);
}

void Temporary::abandon_all() {
  Temporaries::all().mutex.lock();
  for (const std::filesystem::path& path : Temporaries::all().paths) discard(path);
}

std::unique_lock<std::mutex> Temporary::hold() {
  return std::unique_lock(Temporaries::all().mutex);
}

}  // namespace trueshape

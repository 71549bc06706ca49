#include "core/base/temporary_path.h"

#include <random>
#include <set>

#include <fmt/format.h>

namespace trueshape {
namespace {

constexpr std::string_view kNameStart = "trueshape-";
constexpr std::string_view kNameEnd = ".part";

struct TemporaryPaths {
  static TemporaryPaths& all() {
    static TemporaryPaths temporaries;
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
TemporaryPath::TemporaryPath(const std::filesystem::path& folder)
    : path_(folder / fmt::format("{}{:08x}{}", kNameStart, std::random_device()(), kNameEnd)) {
  const auto lock = hold();
  TemporaryPaths::all().paths.insert(path_);
}

TemporaryPath::~TemporaryPath() {
  const auto lock = hold();
  discard(path_);
  TemporaryPaths::all().paths.erase(path_);
}

bool TemporaryPath::is_one(const std::filesystem::path& path) {
  const std::string name = path.filename().string();
  return name.starts_with(kNameStart) && name.ends_with(kNameEnd);
}

void TemporaryPath::abandon_all() {
  TemporaryPaths::all().mutex.lock();
  for (const std::filesystem::path& path : TemporaryPaths::all().paths) discard(path);
}

std::unique_lock<std::mutex> TemporaryPath::hold() {
  return std::unique_lock(TemporaryPaths::all().mutex);
}

}  // namespace trueshape

#pragma once

#include <filesystem>

#include "core/base/temporary_path.h"

namespace trueshape {

// A folder that is gone when the test ends.
class ScratchFolder {
 public:
  ScratchFolder() { std::filesystem::create_directory(path()); }

  const std::filesystem::path& path() const { return temporary_.path(); }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path() / name; }

 private:
  TemporaryPath temporary_{std::filesystem::temp_directory_path()};
};

}  // namespace trueshape

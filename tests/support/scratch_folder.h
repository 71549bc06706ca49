#pragma once

#include <filesystem>

#include "base/output_file.h"

namespace trueshape {

// A folder that is gone when the test ends.
class ScratchFolder {
 public:
  ScratchFolder() { std::filesystem::create_directory(path_); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_ =
      temporary_beside(std::filesystem::temp_directory_path() / "trueshape-test");
};

}  // namespace trueshape

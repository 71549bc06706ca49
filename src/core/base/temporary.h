#pragma once

#include <filesystem>
#include <mutex>

namespace trueshape {

// An unused name, for a file or a folder that is removed unless it has been renamed.
class Temporary {
 public:
  // Renaming is atomic only within a file system, so `folder` should be the final one.
  explicit Temporary(const std::filesystem::path& folder);
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary();

  const std::filesystem::path& path() const { return path_; }

  // Whether `path` has such a name.
  static bool is_one(const std::filesystem::path& path);

  // For a process that is about to end at once. It removes them all, and lets no thread make
  // another.
  static void abandon_all();
  // Keeps abandon_all() waiting, during steps that must not be cut short.
  [[nodiscard]] static std::unique_lock<std::mutex> hold();

 private:
  std::filesystem::path path_;
};

}  // namespace trueshape

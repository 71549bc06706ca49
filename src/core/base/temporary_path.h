#pragma once

#include <filesystem>
#include <mutex>

namespace trueshape {

// An unused path for a file or a folder. The destructor removes whatever is still at that path.
class TemporaryPath {
 public:
  // Renaming is atomic only within a file system, so `folder` should be the final one.
  explicit TemporaryPath(const std::filesystem::path& folder);
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  const std::filesystem::path& path() const { return path_; }

  // Whether `path` has the kind of name that this class makes.
  static bool is_one(const std::filesystem::path& path);

  // Removes all temporary paths and blocks any thread that would make another. Call it only just
  // before the process exits.
  static void abandon_all();
  // Returns a lock that makes abandon_all() wait, for steps that must not be interrupted.
  [[nodiscard]] static std::unique_lock<std::mutex> hold();

 private:
  std::filesystem::path path_;
};

}  // namespace trueshape

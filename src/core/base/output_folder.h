#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/base/temporary_path.h"

namespace trueshape {

// Writes files into a folder, all or none: they go to a temporary folder, and commit() moves them.
// Names are relative to the folder, with forward slashes.
class OutputFolder {
 public:
  // The folder need not exist, but the one above it must.
  explicit OutputFolder(const std::filesystem::path& path);

  // Where to write until commit().
  const std::filesystem::path& staging() const { return staging_; }

  // Removes the `outgoing` files from the folder and then moves the `incoming` ones in, each in the
  // order given. So a killed process never leaves a mix of old and new files. A new file inherits
  // the permissions of the one that it replaces, and if that is a link, its target is replaced.
  void commit(const std::vector<std::string>& outgoing, const std::vector<std::string>& incoming);

  // The names that a commit() into the folder `path` was moving when its process was killed.
  static std::vector<std::string> interrupted_moves(const std::filesystem::path& path);

 private:
  struct Move {
    std::filesystem::path from;
    std::filesystem::path to;
  };

  std::vector<Move> plan(const std::vector<std::string>& outgoing,
                         const std::vector<std::string>& incoming) const;
  void move_all(const std::vector<Move>& moves) const;

  std::filesystem::path path_;
  TemporaryPath temporary_;
  std::filesystem::path staging_;
};

}  // namespace trueshape

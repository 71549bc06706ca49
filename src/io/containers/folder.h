// The files that lie together with a model, on disk or in an archive.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "core/base/bytes.h"

namespace trueshape {

// Names are relative, with forward slashes. They come from files, so a name that leads out of the
// folder, by `..` or by a link, is a `bad-file` finding. An archive is never unpacked onto the
// disk.
class Folder {
 public:
  // Sorted names, without hidden files and the `__MACOSX` folder that macOS adds to archives.
  struct Listing {
    std::vector<std::string> files;
    std::vector<std::string> folders;
  };

  // Holds nothing.
  Folder() = default;
  explicit Folder(std::filesystem::path path);

  // Zip, tar or gzip. A gzip file that is no tar is a folder of one file.
  static bool is_archive(const Bytes& file);
  static Folder of_archive(const Bytes& file);

  // The path for messages. An archive appears in it as a folder: "model.zip/variables".
  const std::filesystem::path& path() const { return path_; }
  bool is_on_disk() const { return !bounds_.empty(); }

  bool has(std::string_view name) const;
  // Whether `name` is a plain file within the folder. This does not throw, whatever the name.
  bool can_open(std::string_view name) const;
  Bytes open(std::string_view name) const;
  Listing list() const;
  // All the files in the subfolder `name`, at any depth. An empty name is this folder.
  std::vector<std::string> files_under(std::string_view name) const;

  Folder inner(std::string_view name) const;
  // Returns this folder, set up for reading the model in the file `name`. If that file is a link,
  // as in a download cache, links to the files beside its target are followed too.
  Folder home_of(std::string_view name) const;
  // Returns a folder of only the files `names`, as they are now. A file that cannot be opened fails
  // only when it is asked for.
  Folder snapshot(const std::vector<std::string>& names) const;

 private:
  struct Archive;

  std::string key_of(std::string_view name) const;
  bool is_within_bounds(const std::filesystem::path& real) const;

  std::filesystem::path path_;
  // On disk: the real folders that links must stay within.
  std::vector<std::filesystem::path> bounds_;
  std::shared_ptr<const Archive> archive_;
  std::string prefix_;  // of this folder's entries in the archive
};

}  // namespace trueshape

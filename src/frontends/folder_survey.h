// Looking through a folder for the files that belong to a model.
#pragma once

#include "core/base/fail.h"
#include "io/containers/folder.h"
#include "io/containers/json.h"

namespace trueshape {

// File names that are relative to a folder.
using FileNames = std::vector<std::string>;

// Returns `read()`, or an empty result if it fails. A file that cannot be read is not known to
// belong to a model, so it is left alone.
template <class Read>
auto unless_unreadable(const Read& read) -> decltype(read()) {
  try {
    return read();
  } catch (const Error&) {
    return {};
  }
}

class FolderSurvey {
 public:
  explicit FolderSurvey(const std::filesystem::path& path);

  const Folder& folder() const { return folder_; }
  // The files that are directly in the folder.
  const FileNames& files() const { return files_; }

  Bytes open(const std::string& name) const;
  // Null if the file is missing or is not JSON.
  Json json(const std::string& name) const;

  // Returns `main` followed by `parts`, or nothing if the main file is missing. A part is left out
  // if it is missing or may not be opened, such as a link that leads out of the folder.
  FileNames with_parts(const std::string& main, FileNames parts) const;

 private:
  Folder folder_;
  FileNames files_;
};

}  // namespace trueshape

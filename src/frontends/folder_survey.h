// Looking through a folder for the files that belong to a model.
#pragma once

#include "core/base/fail.h"
#include "io/containers/folder.h"
#include "io/containers/json.h"

namespace trueshape {

// Relative to a folder.
using FileNames = std::vector<std::string>;

// What cannot be read is not known to be a model's, and so is left alone.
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
  // Those that lie directly in the folder.
  const FileNames& files() const { return files_; }

  Bytes open(const std::string& name) const;
  // Null if the file is missing or is not JSON.
  Json json(const std::string& name) const;

  // `main` followed by `parts`, or nothing if there is no such main file. A part is left out if it
  // is missing or the model may not read it, as with a link that leads elsewhere.
  FileNames with_parts(const std::string& main, FileNames parts) const;

 private:
  Folder folder_;
  FileNames files_;
};

}  // namespace trueshape

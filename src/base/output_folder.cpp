#include "base/output_folder.h"

#include <vector>

#include "base/fail.h"
#include "base/output_file.h"

namespace trueshape {

namespace fs = std::filesystem;

OutputFolder::OutputFolder(const fs::path& path)
    : path_(path.has_filename() ? path : path.parent_path()) {
  std::error_code error;
  existed_ = fs::is_directory(path_, error);
  if (!existed_ && fs::exists(path_, error)) {
    fail_to_write(std::make_error_code(std::errc::not_a_directory));
  }
  // Beside a folder that exists may be another file system, or a place that is not the user's.
  temporary_ = temporary_beside(existed_ ? path_ / "trueshape" : path_);
  staging_ = existed_ ? temporary_ / "new" : temporary_;
  fs::create_directory(temporary_, error);
  if (!error) fs::create_directory(staging_, error);
  if (error) fail_to_write(error);
}

OutputFolder::~OutputFolder() {
  std::error_code ignored;
  fs::remove_all(temporary_, ignored);
}

void OutputFolder::commit() {
  if (existed_) {
    merge();
    return;
  }
  std::error_code error;
  fs::rename(staging_, path_, error);
  if (error) fail_to_write(error);
}

// All the old entries leave before any new one comes, so that a reader never finds a mixture.
void OutputFolder::merge() {
  std::vector<std::pair<fs::path, fs::path>> moves;
  for (const fs::path& entry : fs::directory_iterator(staging_)) {
    const fs::path place = path_ / entry.filename();
    if (fs::exists(fs::symlink_status(place))) {
      moves.emplace(moves.begin(), place, temporary_ / ("old-" + entry.filename().string()));
    }
    moves.emplace_back(entry, place);
  }
  for (size_t done = 0; done < moves.size(); ++done) {
    std::error_code error;
    fs::rename(moves[done].first, moves[done].second, error);
    if (!error) continue;
    std::error_code ignored;
    while (done-- > 0) fs::rename(moves[done].second, moves[done].first, ignored);
    fail_to_write(error);
  }
}

void OutputFolder::fail_to_write(const std::error_code& error) const {
  blame(path_.string(), Code::kBadFile, "cannot write the folder {}: {}", path_.string(),
        error.message());
}

}  // namespace trueshape

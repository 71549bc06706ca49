#include "base/output_folder.h"

#include <vector>

#include "base/fail.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;

fs::file_type type_at(const fs::path& path) {
  std::error_code absent;
  return fs::status(path, absent).type();
}

}  // namespace

OutputFolder::OutputFolder(const fs::path& path)
    : path_(path.has_filename() ? path : path.parent_path()),
      existed_(type_at(path_) == fs::file_type::directory),
      // Beside a folder that exists may be another file system, or a place that is not the user's.
      temporary_(existed_ ? path_ / "inside" : path_),
      staging_(existed_ ? temporary_.path() / "new" : temporary_.path()) {
  std::error_code error;
  if (!existed_ && fs::exists(path_, error)) {
    fail_to_write(std::make_error_code(std::errc::not_a_directory));
  }
  const auto lock = Temporary::hold();
  fs::create_directory(temporary_.path(), error);
  if (!error) fs::create_directory(staging_, error);
  if (error) fail_to_write(error);
}

void OutputFolder::commit() {
  const auto lock = Temporary::hold();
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
  const std::vector<fs::path> entries(fs::directory_iterator(staging_), {});
  std::vector<std::pair<fs::path, fs::path>> moves;
  for (const fs::path& entry : entries) {
    const fs::path place = path_ / entry.filename();
    // One file takes another's place in a single step, with no moment at which neither is there.
    const bool is_swap = entries.size() == 1 && type_at(entry) == fs::file_type::regular;
    if (!is_swap && fs::exists(fs::symlink_status(place))) {
      moves.emplace(moves.begin(), place, temporary_.path() / ("old-" + entry.filename().string()));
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

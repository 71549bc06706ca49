#include "core/base/output_folder.h"

#include <algorithm>
#include <set>

#include "core/base/borrowed_files.h"
#include "core/base/fail.h"
#include "core/base/os.h"
#include "core/base/output_file.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;

// A file in the temporary folder that lists the names being moved, each ended by a zero byte.
constexpr const char* kJournal = "moving";

bool is_folder(const fs::path& path) {
  std::error_code absent;
  return fs::is_directory(path, absent);
}

void remove_empty_folders(const fs::path& top, const fs::path& name) {
  std::error_code not_empty;
  for (fs::path inner = name.parent_path(); !inner.empty(); inner = inner.parent_path()) {
    if (fs::is_symlink(top / inner, not_empty) || !fs::remove(top / inner, not_empty)) return;
  }
}

}  // namespace

OutputFolder::OutputFolder(const fs::path& path)
    : path_(follow_links(path.has_filename() ? path : path.parent_path())),
      // If the folder exists, stage inside it: its parent may be on another file system, or may not
      // be writable.
      temporary_(is_folder(path_) ? path_ : path_.parent_path()),
      staging_(temporary_.path() / "new") {
  std::error_code error;
  if (!is_folder(path_) && fs::exists(path_, error))
    fail_to_write(path_, std::make_error_code(std::errc::not_a_directory));
  if (error) fail_to_write(path_, error);
  const auto lock = TemporaryPath::hold();
  fs::create_directory(temporary_.path(), error);
  // The new files get their permissions only at the end, so the folder is private until then. Not
  // every file system has permissions.
  std::error_code has_no_modes;
  fs::permissions(temporary_.path(), fs::perms::group_all | fs::perms::others_all,
                  fs::perm_options::remove, has_no_modes);
  if (!error) fs::create_directory(staging_, error);
  if (error) fail_to_write(path_, error);
}

void OutputFolder::commit(const std::vector<std::string>& outgoing,
                          const std::vector<std::string>& incoming) {
  require_unchanged_files();
  // Look again, since another process may have created the folder in the meantime.
  if (!is_folder(path_)) {
    move_all({{staging_, path_}});
    return;
  }
  const std::vector<Move> moves = plan(outgoing, incoming);
  if (moves.size() > 1) {
    std::string journal;
    for (const auto* names : {&outgoing, &incoming}) {
      for (const std::string& name : *names) journal += name + '\0';
    }
    write_file(temporary_.path() / kJournal, journal);
  }
  move_all(moves);
  for (const std::string& name : outgoing) remove_empty_folders(path_, name);
}

std::vector<OutputFolder::Move> OutputFolder::plan(const std::vector<std::string>& outgoing,
                                                   const std::vector<std::string>& incoming) const {
  const std::set<std::string_view> replaced(incoming.begin(), incoming.end());
  std::vector<Move> moves;
  // A single file is replaced by one atomic rename, so the old one need not be moved away first.
  if (outgoing != incoming || incoming.size() > 1) {
    for (const std::string& name : outgoing) {
      moves.push_back({replaced.contains(name) ? follow_links(path_ / name) : path_ / name,
                       temporary_.path() / "old" / name});
    }
  }
  for (const std::string& name : incoming) {
    // A file with a new name inherits the permissions of the first outgoing file.
    if (!outgoing.empty()) os::copy_access(path_ / outgoing.front(), staging_ / name);
    os::copy_access(path_ / name, staging_ / name);
    moves.push_back({staging_ / name, follow_links(path_ / name)});
  }
  for (const Move& move : moves) make_folder(move.to.parent_path());
  return moves;
}

void OutputFolder::move_all(const std::vector<Move>& moves) const {
  const auto lock = TemporaryPath::hold();
  for (size_t done = 0; done < moves.size(); ++done) {
    std::error_code error;
    fs::rename(moves[done].from, moves[done].to, error);
    if (!error) continue;
    std::error_code ignored;
    while (done-- > 0) fs::rename(moves[done].to, moves[done].from, ignored);
    fail_to_write(path_, error);
  }
}

std::vector<std::string> OutputFolder::interrupted_moves(const fs::path& path) {
  std::vector<std::string> names;
  std::error_code absent;
  for (const fs::path& entry : fs::directory_iterator(path, absent)) {
    if (!TemporaryPath::is_one(entry) || !fs::is_regular_file(entry / kJournal, absent)) continue;
    const Bytes journal = os::map_file(entry / kJournal);
    for (size_t start = 0; start < journal.size(); start += names.back().size() + 1)
      names.emplace_back(until_zero(journal.view().substr(start)));
  }
  return names;
}

}  // namespace trueshape

#include "core/base/output_file.h"

#include <cerrno>
#include <utility>

#include "core/base/borrowed_files.h"
#include "core/base/fail.h"
#include "core/base/os.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {errno, std::generic_category()}; }

}  // namespace

OutputFile::OutputFile(fs::path path)
    : path_(std::move(path)), target_(follow_links(path_)), temporary_(target_.parent_path()) {
  std::error_code error;
  const fs::file_status old = fs::status(path_, error);
  if (!fs::status_known(old)) fail_to_write(path_, error);
  // Renaming over a device or a pipe would replace it rather than write to it.
  if (fs::exists(old) && !fs::is_regular_file(old)) {
    fail_with_cause(path_.string(), Code::kBadFile, "cannot write {}: it is not a regular file",
                    path_.string());
  }
  const auto lock = TemporaryPath::hold();
  file_ = std::fopen(temporary_.path().string().c_str(), "wbx");
  if (!file_) fail_to_write(path_, last_error());
  // Set the permissions before writing, since the new contents may be as private as the old.
  os::copy_access(target_, temporary_.path());
}

OutputFile::~OutputFile() {
  if (file_) std::fclose(file_);
}

void OutputFile::write(std::string_view bytes) {
  if (bytes.empty()) return;
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size())
    fail_to_write(path_, last_error());
  size_ += bytes.size();
}

void OutputFile::commit(Sync sync) {
  require_unchanged_files();
  if (sync == Sync::kYes && !os::sync_to_disk(file_)) fail_to_write(path_, last_error());
  if (std::fclose(std::exchange(file_, nullptr)) != 0) fail_to_write(path_, last_error());
  std::error_code error;
  fs::rename(temporary_.path(), target_, error);
  if (error) fail_to_write(path_, error);
}

void write_file(const fs::path& path, std::string_view contents) {
  OutputFile file(path);
  file.write(contents);
  file.commit();
}

void make_folder(const fs::path& path) {
  std::error_code error;
  // Without the lock, this could recreate a temporary folder that the exiting process just removed.
  const auto lock = TemporaryPath::hold();
  if (!path.empty()) fs::create_directories(path, error);
  if (error) fail_to_write(path, error);
}

fs::path follow_links(const fs::path& path) {
  constexpr int kMostLinks = 40;  // as in Linux
  fs::path target = path;
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code no_link;
    const fs::path next = fs::read_symlink(target, no_link);
    if (no_link) return target;
    target = target.parent_path() / next;
  }
  fail_to_write(path, std::make_error_code(std::errc::too_many_symbolic_link_levels));
}

void fail_to_write(const fs::path& path, const std::error_code& error) {
  fail_with_cause(path.string(), Code::kBadFile, "cannot write {}: {}", path.string(),
                  error.message());
}

}  // namespace trueshape

#include "base/output_file.h"

#include <cerrno>
#include <utility>

#include "base/fail.h"
#include "base/os.h"

namespace trueshape {

namespace fs = std::filesystem;

OutputFile::OutputFile(fs::path path) : path_(std::move(path)), temporary_(path_) {
  // Renaming over a device or a pipe would replace it rather than write to it.
  std::error_code ignored;
  if (fs::exists(path_, ignored) && !fs::is_regular_file(path_, ignored)) {
    blame(path_.string(), Code::kBadFile, "cannot write {}: it is not a regular file",
          path_.string());
  }
  const auto lock = Temporary::hold();
  file_ = std::fopen(temporary_.path().string().c_str(), "wbx");
  if (!file_) fail_to_write(errno);
}

OutputFile::~OutputFile() {
  if (file_) std::fclose(file_);
}

void OutputFile::write(std::string_view bytes) {
  if (bytes.empty()) return;
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size()) fail_to_write(errno);
  size_ += bytes.size();
}

void OutputFile::commit(Sync sync) {
  if (sync == Sync::kYes && !os::sync_to_disk(file_)) fail_to_write(errno);
  if (std::fclose(std::exchange(file_, nullptr)) != 0) fail_to_write(errno);
  std::error_code error;
  fs::rename(temporary_.path(), path_, error);
  if (error) fail_to_write(error.value());
}

void OutputFile::fail_to_write(int error) const {
  blame(path_.string(), Code::kBadFile, "cannot write {}: {}", path_.string(),
        std::generic_category().message(error));
}

void write_file(const fs::path& path, std::string_view contents) {
  OutputFile file(path);
  file.write(contents);
  file.commit();
}

}  // namespace trueshape

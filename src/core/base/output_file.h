#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <string_view>

#include "core/base/temporary_path.h"

namespace trueshape {

// Whether to wait until a file is on the disk, and so safe from a power cut, before renaming it
// into place. The wait takes longer than running most models.
enum class Sync : bool { kNo, kYes };

// Writes a file whole or not at all: the bytes go to a temporary file beside it, which commit()
// renames. If the path is a link, its target is written. A replaced file keeps its permissions.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  uint64_t size() const { return size_; }
  void commit(Sync sync = Sync::kYes);

 private:
  std::filesystem::path path_;
  std::filesystem::path target_;  // where its links lead
  TemporaryPath temporary_;
  std::FILE* file_ = nullptr;
  uint64_t size_ = 0;
};

void write_file(const std::filesystem::path& path, std::string_view contents);

// Creates the folder and any missing folders above it.
void make_folder(const std::filesystem::path& path);

// Where `path` leads if it is a link, even to a file that is not there yet.
std::filesystem::path follow_links(const std::filesystem::path& path);

[[noreturn]] void fail_to_write(const std::filesystem::path& path, const std::error_code& error);

}  // namespace trueshape

#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <string_view>

#include "base/temporary.h"

namespace trueshape {

// Whether a file is on the disk, and so safe from a power cut, by the time that it has its name.
// Waiting for that takes longer than most models run.
enum class Sync : bool { kNo, kYes };

// Writes a file whole or not at all: bytes go to a temporary beside it, which commit() renames.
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
  [[noreturn]] void fail_to_write(int error) const;

  std::filesystem::path path_;
  Temporary temporary_;
  std::FILE* file_ = nullptr;
  uint64_t size_ = 0;
};

void write_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace trueshape

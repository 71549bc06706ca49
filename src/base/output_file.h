#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <string_view>

#include "base/temporary.h"

namespace trueshape {

// Writes a file whole or not at all: bytes go to a temporary beside it, which commit() renames.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  uint64_t size() const { return size_; }
  void commit();

 private:
  [[noreturn]] void fail_to_write(int error) const;

  std::filesystem::path path_;
  Temporary temporary_;
  std::FILE* file_ = nullptr;
  uint64_t size_ = 0;
};

void write_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace trueshape

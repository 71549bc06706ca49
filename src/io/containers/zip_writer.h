#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "core/base/output_file.h"

namespace trueshape {

// Writes a zip archive whole or not at all. Entries are not compressed and start on a multiple of
// 64 bytes, so a reader can use them in place. The same entries give the same bytes.
class ZipWriter {
 public:
  explicit ZipWriter(std::filesystem::path path) : file_(std::move(path)) {}

  // Whether this class, rather than NumPy, wrote the archive, judging by its first header.
  static bool has_written(std::string_view archive);

  // The entry's contents are the pieces, joined.
  void add(std::string_view name, std::span<const std::string_view> pieces);
  void add(std::string_view name, std::string_view contents) { add(name, {&contents, 1}); }
  void commit(Sync sync = Sync::kYes);

 private:
  OutputFile file_;
  std::string directory_;
  uint64_t count_ = 0;
};

}  // namespace trueshape

#pragma once

#include <filesystem>

#include "base/temporary.h"

namespace trueshape {

// Writes a folder whole or not at all: files go to a temporary one, which commit() puts in place.
// In a folder that exists, they replace their namesakes, and whatever else it holds stays.
class OutputFolder {
 public:
  explicit OutputFolder(const std::filesystem::path& path);

  // Where to write until commit().
  const std::filesystem::path& staging() const { return staging_; }
  void commit();

 private:
  void merge();
  [[noreturn]] void fail_to_write(const std::error_code& error) const;

  std::filesystem::path path_;
  bool existed_;
  Temporary temporary_;
  std::filesystem::path staging_;
};

}  // namespace trueshape

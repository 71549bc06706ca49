// Reading zip archives.
#pragma once

#include <string>
#include <vector>

#include "core/base/bytes.h"

namespace trueshape {

class ZipArchive {
 public:
  struct Entry {
    std::string name;  // with forward slashes
    uint64_t size = 0;
    uint64_t packed_size = 0;
    uint64_t header_offset = 0;
    uint32_t crc = 0;
    uint16_t method = 0;
    bool encrypted = false;
  };

  static bool has_signature(const Bytes& file);

  explicit ZipArchive(Bytes file);

  const Bytes& file() const { return file_; }
  // The files, in the archive's order. Folders are left out.
  const std::vector<Entry>& entries() const { return entries_; }
  const Entry* find(std::string_view name) const;

  // Returns an entry's contents, named "archive/entry". An uncompressed entry is used in place, and
  // verify_checksum() decides when its checksum is tested.
  Bytes read(const Entry& entry) const;

 private:
  Bytes file_;
  std::vector<Entry> entries_;
};

}  // namespace trueshape

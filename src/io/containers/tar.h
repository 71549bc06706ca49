// Reading tar archives, in their POSIX and GNU forms.
#pragma once

#include <string>
#include <vector>

#include "core/base/bytes.h"

namespace trueshape {

struct TarEntry {
  std::string name;
  Bytes contents;
};

bool has_tar_signature(const Bytes& file);

// The regular files, in place. Folders, links and devices are left out.
std::vector<TarEntry> read_tar(const Bytes& file);

}  // namespace trueshape

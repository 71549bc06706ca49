#pragma once

#include "io/containers/tar.h"

namespace trueshape::fuzz {

// Just what read_tar() needs: there are no checksums, and long names are cut.
std::string write_tar(const std::vector<TarEntry>& entries);

}  // namespace trueshape::fuzz

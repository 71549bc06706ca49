// Care with the files that a model names.
#pragma once

#include <filesystem>
#include <string_view>

#include "base/bytes.h"

namespace trueshape {

// `folder / name`. A name that is absolute or climbs out of the folder is a `bad-file` finding.
std::filesystem::path path_within(const std::filesystem::path& folder, std::string_view name);

// Fails if `file` is what a failed download leaves: a web page or a Git LFS pointer.
void reject_stand_in(const Bytes& file);

}  // namespace trueshape

// Care with the files that a model names.
#pragma once

#include <filesystem>
#include <string_view>

#include "core/base/bytes.h"

namespace trueshape {

// Whether `name` is absolute, climbs out of the folder that it is relative to, or is no name at
// all.
bool leaves_folder(std::string_view name);

// `folder / name`. A name that leaves the folder is a `bad-file` finding.
std::filesystem::path path_within(const std::filesystem::path& folder, std::string_view name);

// Fails if `file` is what a failed download leaves: a web page or a Git LFS pointer.
void reject_stand_in(const Bytes& file);

}  // namespace trueshape

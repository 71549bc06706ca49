// Checks on the other files that a model refers to.
#pragma once

#include <filesystem>
#include <string_view>

#include "core/base/bytes.h"

namespace trueshape {

// Whether `name` is absolute, is empty or invalid, or leads out of its folder by way of "..".
bool leaves_folder(std::string_view name);

// Returns `folder / name`. Throws a `bad-file` finding if the name leads out of the folder.
std::filesystem::path path_within(const std::filesystem::path& folder, std::string_view name);

// Fails if `file` is what a failed download leaves: a web page or a Git LFS pointer.
void reject_failed_download(const Bytes& file);

}  // namespace trueshape

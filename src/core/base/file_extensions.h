// What a file's extension says about its contents.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace trueshape {

// Returns the extension of `path` in lower case, such as ".h5", if it is a well-known one. The
// result is empty for "model.v2", for "mobilenet_1.0" and for a path that ends in a slash.
std::string_view known_extension(const std::filesystem::path& path);

// Throws a `usage` finding if `path` has a known extension that is not in `extensions`. `contents`
// tells the user what was to be written.
void require_extension(const std::filesystem::path& path,
                       const std::vector<std::string_view>& extensions, std::string_view contents);

}  // namespace trueshape

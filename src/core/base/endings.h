// What the end of a file's name says about its contents.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace trueshape {

// The ending of `path` in lower case, such as ".h5", if it names a kind of file that people know.
// It is empty for "model.v2" and "mobilenet_1.0", and for a path that ends in a slash.
std::string_view known_ending(const std::filesystem::path& path);

// It is a `usage` finding if `path` has a known ending other than these, which `contents` take.
void require_ending(const std::filesystem::path& path, const std::vector<std::string_view>& endings,
                    std::string_view contents);

}  // namespace trueshape

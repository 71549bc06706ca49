#include "core/base/model_files.h"

#include <algorithm>
#include <cctype>
#include <string>

namespace trueshape {

bool leaves_folder(std::string_view name) {
  // Under WebAssembly the host may be Windows, where a backslash also separates folders.
  std::string slashed(name);
  std::ranges::replace(slashed, '\\', '/');
  const std::filesystem::path relative = std::filesystem::path(slashed).lexically_normal();
  return relative.empty() || relative.has_root_path() || *relative.begin() == ".." ||
         name.find('\0') != std::string_view::npos;
}

std::filesystem::path path_within(const std::filesystem::path& folder, std::string_view name) {
  if (leaves_folder(name)) {
    fail(Code::kBadFile, "the model names the file `{}`, which is outside its folder", name);
  }
  return folder / std::filesystem::path(name).lexically_normal();
}

void reject_failed_download(const Bytes& file) {
  std::string start(file.view().substr(0, 256));
  start.erase(0, start.find_first_not_of(" \t\r\n"));
  std::ranges::transform(start, start.begin(), [](unsigned char c) { return std::tolower(c); });
  if (start.starts_with("version https://git-lfs")) {
    file.fail("this is a Git LFS pointer, not the file itself; `git lfs pull` fetches that");
  }
  if (start.starts_with("<!doctype html") || start.starts_with("<html") ||
      start.starts_with("<?xml")) {
    file.fail("this is a web page, not a model's data; download the file again");
  }
}

}  // namespace trueshape

// Writing, memory and the environment, on POSIX systems and under Emscripten.
#include <cstdlib>

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#include "core/base/os.h"

namespace trueshape::os {

void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] size_t size) {
#ifdef MADV_HUGEPAGE
  madvise(data, size, MADV_HUGEPAGE);
#endif
}

bool sync_to_disk(std::FILE* file) { return std::fflush(file) == 0 && fsync(fileno(file)) == 0; }

void copy_access(const std::filesystem::path& from, const std::filesystem::path& to) {
  struct stat status{};
  if (stat(from.c_str(), &status) != 0) return;
  // Only root may give a file away, but anyone may choose among their own groups.
  if (chown(to.c_str(), status.st_uid, status.st_gid) != 0)
    std::ignore = chown(to.c_str(), static_cast<uid_t>(-1), status.st_gid);
  chmod(to.c_str(), status.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
}

#ifdef __linux__
constexpr const char* kTagName = "user.trueshape";

std::string read_tag(const std::filesystem::path& path) {
  std::string text(256, '\0');
  text.resize(std::max<ssize_t>(getxattr(path.c_str(), kTagName, text.data(), text.size()), 0));
  return text;
}

void write_tag(const std::filesystem::path& path, std::string_view text) {
  setxattr(path.c_str(), kTagName, text.data(), text.size(), 0);
}
#else
std::string read_tag(const std::filesystem::path& /*path*/) { return {}; }
void write_tag(const std::filesystem::path& /*path*/, std::string_view /*text*/) {}
#endif

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) == 1; }

void set_variable_unless_set(const char* name, const char* value) { setenv(name, value, 0); }

}  // namespace trueshape::os

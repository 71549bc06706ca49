// Files and the environment, on POSIX systems and under Emscripten.
#include <cerrno>
#include <cstdlib>
#include <map>
#include <mutex>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#include "base/os.h"

namespace trueshape::os {
namespace {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  int number() const { return number_; }

 private:
  int number_;
};

// Where files are mapped. Dropping the pages of any other memory would lose its contents.
class Mappings {
 public:
  static std::shared_ptr<Mappings> all() {
    // Each mapping shares it, so that it outlives even those in static variables.
    static const auto mappings = std::make_shared<Mappings>();
    return mappings;
  }

  void add(void* address, size_t size) {
    const std::scoped_lock lock(mutex_);
    sizes_[static_cast<char*>(address)] = size;
  }

  void unmap(void* address) {
    const std::scoped_lock lock(mutex_);
    munmap(address, sizes_.extract(static_cast<char*>(address)).mapped());
  }

  void release(const char* data, size_t size) {
    const std::scoped_lock lock(mutex_);
    const auto next = sizes_.upper_bound(data);
    if (next == sizes_.begin()) return;
    const auto [start, length] = *std::prev(next);
    if (std::greater<>()(data + size, start + length)) return;
    const size_t into_page = (data - start) % sysconf(_SC_PAGESIZE);
    madvise(start + (data - start) - into_page, size + into_page, MADV_DONTNEED);
  }

 private:
  std::mutex mutex_;
  std::map<char*, size_t, std::less<>> sizes_;
};

[[noreturn]] void fail_to_read(const std::string& name) {
  blame(name, Code::kBadFile, "{}: {}", name, std::generic_category().message(errno));
}

}  // namespace

Bytes map_file(const std::filesystem::path& path) {
  const std::string name = path.string();
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) fail_to_read(name);
  if (!S_ISREG(status.st_mode)) {
    blame(name, Code::kBadFile, "{}: {}", name,
          S_ISDIR(status.st_mode) ? "a folder, where a file is needed" : "not a regular file");
  }
  const auto size = static_cast<size_t>(status.st_size);
  if (std::cmp_not_equal(size, status.st_size))
    blame(name, Code::kBadFile, "{}: it is larger than this program's address space", name);
  if (size == 0) return {name, std::string()};
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (address == MAP_FAILED) fail_to_read(name);
  Mappings::all()->add(address, size);
  return {name, std::string_view(static_cast<const char*>(address), size),
          std::shared_ptr<void>(address,
                                [all = Mappings::all()](void* mapped) { all->unmap(mapped); })};
}

void release_file_pages(const void* data, size_t size) {
  // For less, the call and the faults that may follow cost more than the memory is worth.
  constexpr size_t kWorthwhile = 64 << 10;
  if (size >= kWorthwhile) Mappings::all()->release(static_cast<const char*>(data), size);
}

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

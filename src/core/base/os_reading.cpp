// Reading files, on POSIX systems and under Emscripten.
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <map>
#include <mutex>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/borrowed_files.h"
#include "core/base/memory_limit.h"
#include "core/base/os.h"
#include "core/base/tensor_access.h"

namespace trueshape::os {
namespace {

#ifdef __EMSCRIPTEN__
constexpr bool kMappingCopies = true;
#else
constexpr bool kMappingCopies = false;
#endif

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(); }

  int number() const { return number_; }
  bool is_open() const { return number_ >= 0; }
  void close() {
    if (is_open()) ::close(std::exchange(number_, -1));
  }

 private:
  int number_;
};

// Tracks which memory is mapped from files. Only those pages may be dropped, since any other memory
// would lose its contents.
//
// Touching a mapped page raises SIGBUS if the file has been truncated. While any file is borrowed,
// a handler replaces such pages with zeros and marks the file as changed.
class Mappings {
 public:
  static Mappings& all() {
    // Never destroyed, because static variables may still hold mappings at exit.
    static auto& mappings = *new Mappings();
    return mappings;
  }

  // `is_truncated` is null for a file that nothing else can write.
  void add(char* start, size_t size, std::atomic<bool>* is_truncated) {
    const std::scoped_lock lock(mutex_);
    mappings_[start] = {size, is_truncated};
    if (!is_truncated || borrowed_++ > 0 || is_handler_set()) return;
    struct sigaction action{};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, &earlier_action_);
  }

  void unmap(char* start) {
    const std::scoped_lock lock(mutex_);
    const auto [size, is_truncated] = mappings_.extract(start).mapped();
    munmap(start, size);
    if (is_truncated && --borrowed_ == 0 && is_handler_set())
      sigaction(SIGBUS, &earlier_action_, nullptr);
  }

  void release(const char* data, size_t size) {
    const std::scoped_lock lock(mutex_);
    if (const std::optional<Pages> pages = pages_around(data, size))
      madvise(pages->start, data + size - pages->start, MADV_DONTNEED);
  }

 private:
  struct Mapping {
    size_t size;
    std::atomic<bool>* is_truncated;
  };

  // From the page where some bytes start to the end of their mapping.
  struct Pages {
    char* start;
    size_t size;
    std::atomic<bool>* is_truncated;
  };

  std::optional<Pages> pages_around(const char* data, size_t size) const {
    const auto next = mappings_.upper_bound(data);
    if (next == mappings_.begin()) return std::nullopt;
    const auto& [start, mapping] = *std::prev(next);
    if (std::greater<>()(data + size, start + mapping.size)) return std::nullopt;
    const size_t offset = (data - start) / page_size_ * page_size_;
    return Pages{start + offset, mapping.size - offset, mapping.is_truncated};
  }

  static bool is_handler_set() {
    struct sigaction action{};
    sigaction(SIGBUS, nullptr, &action);
    return action.sa_sigaction == on_bus_error;
  }

  // The signal handler calls this. Taking the lock is safe, since no thread touches a mapped page
  // while it holds the lock.
  bool patch(const void* address) {
    const std::scoped_lock lock(mutex_);
    const std::optional<Pages> pages = pages_around(static_cast<const char*>(address), 1);
    if (!pages || !pages->is_truncated) return false;
    *pages->is_truncated = true;
    return mmap(pages->start, pages->size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
                0) != MAP_FAILED;
  }

  static void on_bus_error(int number, siginfo_t* info, void* /*context*/) {
    const bool is_fault = info->si_code == BUS_ADRERR || info->si_code == BUS_OBJERR;
    if (is_fault && all().patch(info->si_addr)) return;
    // The signal is not ours, so restore the earlier handler. A real fault repeats by itself once
    // this returns; any other signal has to be raised again.
    sigaction(number, &all().earlier_action_, nullptr);
    if (!is_fault) raise(number);
  }

  std::mutex mutex_;
  std::map<char*, Mapping, std::less<>> mappings_;
  size_t page_size_ = sysconf(_SC_PAGESIZE);
  int borrowed_ = 0;
  struct sigaction earlier_action_{};
};

timespec time_of_last_write(const struct stat& status) {
#ifdef __APPLE__
  return status.st_mtimespec;
#else
  return status.st_mtim;
#endif
}

class OpenFile {
 public:
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  explicit OpenFile(const std::filesystem::path& path)
      : name_(path.string()), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (!descriptor_.is_open() || fstat(descriptor_.number(), &status_) != 0) fail_to_read();
    if (!S_ISREG(status_.st_mode)) {
      fail(S_ISDIR(status_.st_mode) ? "a folder, where a file is needed" : "not a regular file");
    }
    if (std::cmp_not_equal(size(), status_.st_size))
      fail("it is larger than this program's address space");
  }

  const std::string& name() const { return name_; }
  size_t size() const { return static_cast<size_t>(status_.st_size); }

  // Renaming, deleting or replacing a file does not count, since the open file keeps its contents.
  bool has_changed() const {
    struct stat now{};
    const bool is_found = descriptor_.is_open() ? fstat(descriptor_.number(), &now) == 0
                                                : stat(name_.c_str(), &now) == 0;
    if (!is_found || now.st_dev != status_.st_dev || now.st_ino != status_.st_ino) return false;
    const timespec first = time_of_last_write(status_);
    const timespec last = time_of_last_write(now);
    return now.st_size != status_.st_size || last.tv_sec != first.tv_sec ||
           last.tv_nsec != first.tv_nsec;
  }

  // A model may have more shards than a process may have descriptors. has_changed() finds a file
  // whose descriptor was closed by its name.
  void close_if_descriptors_are_scarce() {
    constexpr int kMostKept = 128;
    if (descriptor_.number() > kMostKept) descriptor_.close();
  }

  char* map(std::atomic<bool>* is_truncated) const { return map(descriptor_, is_truncated); }

  Bytes own_mapping(char* start) const {
    return {name_, {start, size()}, std::shared_ptr<char>(start, [](char* mapped) {
              Mappings::all().unmap(mapped);
            })};
  }

  // Copies the file to memory or to a temporary file. Returns nothing if neither has room.
  std::optional<Bytes> copy() const {
    // A larger file may be meant for streaming, so it is copied to disk and paged from there.
    constexpr size_t kLargestInMemory = 256 << 20;
    const bool is_large = size() > kLargestInMemory || !fits_in_memory(uint64_t{8} * size());
    std::optional<Bytes> bytes = is_large ? copy_to_disk() : std::nullopt;
    if (!bytes && fits_in_memory(uint64_t{2} * size())) bytes = copy_to_memory();
    if (has_changed()) fail_as_changed();
    return bytes;
  }

 private:
  char* map(const Descriptor& file, std::atomic<bool>* is_truncated) const {
    void* start = mmap(nullptr, size(), PROT_READ, MAP_PRIVATE, file.number(), 0);
    if (start == MAP_FAILED) fail_to_read();
    Mappings::all().add(static_cast<char*>(start), size(), is_truncated);
    return static_cast<char*>(start);
  }

  void read(char* into, size_t offset, size_t count) const {
    constexpr size_t kLongestRead = 1 << 30;
    for (size_t done = 0; done < count;) {
      const ssize_t got = pread(descriptor_.number(), into + done,
                                std::min(count - done, kLongestRead), offset + done);
      if (got == 0) fail_as_changed();
      if (got < 0 && errno != EINTR) fail_to_read();
      if (got > 0) done += got;
    }
  }

  Bytes copy_to_memory() const {
    const std::shared_ptr<std::byte> memory = allocate_aligned(size());
    char* const start = reinterpret_cast<char*>(memory.get());
    read(start, 0, size());
    return {name_, {start, size()}, memory};
  }

  // The copy is unlinked at once, so it disappears with its mapping, however the process ends.
  std::optional<Bytes> copy_to_disk() const {
    // The default is /var/tmp, because /tmp is often held in memory.
    const char* chosen = std::getenv("TMPDIR");
    const std::string folder = chosen && *chosen != '\0' ? chosen : "/var/tmp";
    std::error_code unknown;
    if (std::filesystem::space(folder, unknown).available / 2 < size()) return std::nullopt;
    std::string path = folder + "/trueshape-XXXXXX";
    const Descriptor copy(mkostemp(path.data(), O_CLOEXEC));
    if (!copy.is_open()) return std::nullopt;
    unlink(path.c_str());
    std::string piece(1 << 20, '\0');
    for (size_t done = 0; done < size();) {
      const size_t count = std::min(piece.size(), size() - done);
      read(piece.data(), done, count);
      const ssize_t written = write(copy.number(), piece.data(), count);
      if (written < 0 && errno != EINTR) return std::nullopt;
      if (written > 0) done += written;
    }
    return own_mapping(map(copy, nullptr));
  }

  [[noreturn]] void fail(std::string_view reason) const {
    fail_with_cause(name_, Code::kBadFile, "{}: {}", name_, reason);
  }
  [[noreturn]] void fail_to_read() const { fail(std::generic_category().message(errno)); }
  [[noreturn]] void fail_as_changed() const { fail("it was changed while it was being read"); }

  std::string name_;
  Descriptor descriptor_;
  struct stat status_{};
};

class BorrowedFile final : public BorrowedFiles::File {
 public:
  BorrowedFile(OpenFile file, const std::shared_ptr<BorrowedFiles>& borrower)
      : file_(std::move(file)),
        borrower_(borrower),
        bytes_(file_.own_mapping(file_.map(&is_truncated_))) {
    file_.close_if_descriptors_are_scarce();
    borrower->add(*this);
  }
  BorrowedFile(const BorrowedFile&) = delete;
  BorrowedFile& operator=(const BorrowedFile&) = delete;
  ~BorrowedFile() override {
    if (const auto borrower = borrower_.lock()) borrower->stop_watching(*this);
  }

  std::string_view contents() const { return bytes_.view(); }
  const std::string& name() const override { return file_.name(); }
  bool has_changed() const override { return is_truncated_ || file_.has_changed(); }

 private:
  OpenFile file_;
  std::weak_ptr<BorrowedFiles> borrower_;
  std::atomic<bool> is_truncated_ = false;
  Bytes bytes_;
};

}  // namespace

Bytes map_file(const std::filesystem::path& path) {
  // Touching one mapped byte makes the system read this much anyway.
  constexpr size_t kAsQuickToCopy = 64 << 10;
  OpenFile file(path);
  if (file.size() == 0) return {file.name(), std::string()};
  if (kMappingCopies) return file.own_mapping(file.map(nullptr));
  const std::shared_ptr<BorrowedFiles> borrower = BorrowScope::current();
  if (!borrower || borrower->purpose() == BorrowedFiles::Purpose::kTraining ||
      file.size() <= kAsQuickToCopy) {
    if (std::optional<Bytes> copy = file.copy()) return std::move(*copy);
  }
  if (!borrower) {
    throw Error({.message = fmt::format("{}: there is no room for a copy of its {} MiB",
                                        file.name(), file.size() >> 20),
                 .cause = file.name(),
                 .help = "set TMPDIR to a folder that has twice as much free"});
  }
  const auto borrowed = std::make_shared<const BorrowedFile>(std::move(file), borrower);
  return {borrowed->name(), borrowed->contents(), borrowed};
}

void release_file_pages(const void* data, size_t size) {
  // For fewer bytes, the call and the page faults that may follow cost more than they save.
  constexpr size_t kWorthwhile = 64 << 10;
  if (size >= kWorthwhile) Mappings::all().release(static_cast<const char*>(data), size);
}

}  // namespace trueshape::os

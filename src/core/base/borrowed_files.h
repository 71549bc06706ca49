// A file is copied as it is opened, so that whatever is read from it is independent of it. Work
// that ends soon can borrow files instead. It then reads only the pages that it needs, and must ask
// whether the files have changed before it gives an answer.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "core/base/bytes.h"

namespace trueshape {

// The files that one piece of work has borrowed. Any thread may use it.
class BorrowedFiles {
 public:
  enum class Purpose : uint8_t {
    kChecking,   // needs few values, so the checksums of large runs of bytes wait until it does
    kComputing,  // needs them all
    kTraining,   // takes hours, so it borrows only what there is no room to copy
  };

  class File {
   public:
    virtual ~File() = default;
    virtual const std::string& name() const = 0;
    virtual bool has_changed() const = 0;
  };

  explicit BorrowedFiles(Purpose purpose) : purpose_(purpose) {}

  Purpose purpose() const { return purpose_; }

  void add(const File& file);
  // Notes whether it has changed. What becomes of it from now on does not matter.
  void give_back(const File& file);
  // Throws a `bad-file` finding if a file has changed while it was borrowed.
  void require_unchanged();

  void put_off(const Bytes& bytes, std::function<void()> verify);
  void verify_around(const Bytes& part);

 private:
  struct Unverified {
    Bytes bytes;
    std::function<void()> verify;
  };

  Purpose purpose_;
  std::mutex mutex_;
  std::set<const File*> files_;
  std::optional<std::string> changed_;
  std::map<const char*, Unverified> unverified_;  // by where they start
};

// While it lives, this thread borrows the files that it opens.
class Borrowing {
 public:
  explicit Borrowing(BorrowedFiles::Purpose purpose);
  // Goes on with earlier work. With null, files are copied.
  explicit Borrowing(std::shared_ptr<BorrowedFiles> files);
  Borrowing(const Borrowing&) = delete;
  Borrowing& operator=(const Borrowing&) = delete;
  ~Borrowing();

  // Null if this thread borrows nothing.
  static std::shared_ptr<BorrowedFiles> current();

 private:
  std::shared_ptr<BorrowedFiles> files_;
  const Borrowing* outer_;
};

// For whatever prints or writes a result. It asks about the files that this thread has borrowed.
void require_unchanged_files();

// Calls `verify`, which tests the checksum of `bytes`. If this thread is only checking, and they
// are many, that waits for verify_before_use.
void verify_checksum(const Bytes& bytes, std::function<void()> verify);
// For whatever reads the values in `part`.
void verify_before_use(const Bytes& part);

}  // namespace trueshape

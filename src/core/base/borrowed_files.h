// By default a file is copied when it is opened, so later changes to it do no harm. Short work can
// borrow files instead, which maps them and reads only the pages that it needs. It must then check
// that the files have not changed before it gives an answer.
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
    kChecking,   // reads few values, so large checksums are deferred until their bytes are used
    kComputing,  // reads all values
    kTraining,   // takes hours, so it borrows only the files that there is no room to copy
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
  // Records whether the file has changed so far, and ignores any later change to it.
  void stop_watching(const File& file);
  // Throws a `bad-file` finding if a file has changed while it was borrowed.
  void require_unchanged();

  void defer_checksum(const Bytes& bytes, std::function<void()> verify);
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

// While an object of this class exists, its thread borrows the files that it opens.
class BorrowScope {
 public:
  explicit BorrowScope(BorrowedFiles::Purpose purpose);
  // Continues earlier work that borrowed `files`. If that is null, files are copied.
  explicit BorrowScope(std::shared_ptr<BorrowedFiles> files);
  BorrowScope(const BorrowScope&) = delete;
  BorrowScope& operator=(const BorrowScope&) = delete;
  ~BorrowScope();

  // Null if this thread borrows nothing.
  static std::shared_ptr<BorrowedFiles> current();

 private:
  std::shared_ptr<BorrowedFiles> files_;
  const BorrowScope* outer_;
};

// Throws if a file that this thread has borrowed has changed. Call it before giving a result.
void require_unchanged_files();

// Calls `verify`, which tests the checksum of `bytes`. If the bytes are many and this thread is
// only checking a model, the call is deferred until verify_before_use().
void verify_checksum(const Bytes& bytes, std::function<void()> verify);
// Runs the deferred checksum that covers `part`, if any. Call it before reading values from `part`.
void verify_before_use(const Bytes& part);

}  // namespace trueshape

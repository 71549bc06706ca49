#include "core/base/borrowed_files.h"

#include <utility>

namespace trueshape {
namespace {

thread_local const BorrowScope* innermost_borrow_scope = nullptr;

}  // namespace

void BorrowedFiles::add(const File& file) {
  const std::scoped_lock lock(mutex_);
  files_.insert(&file);
}

void BorrowedFiles::stop_watching(const File& file) {
  const std::scoped_lock lock(mutex_);
  if (!changed_ && file.has_changed()) changed_ = file.name();
  files_.erase(&file);
}

void BorrowedFiles::require_unchanged() {
  const std::scoped_lock lock(mutex_);
  for (const File* file : files_) {
    if (!changed_ && file->has_changed()) changed_ = file->name();
  }
  if (!changed_) return;
  throw Error({.message = fmt::format("{} was changed while it was in use", *changed_),
               .cause = *changed_,
               .help = "try again, once whatever writes it has finished"});
}

void BorrowedFiles::defer_checksum(const Bytes& bytes, std::function<void()> verify) {
  const std::scoped_lock lock(mutex_);
  unverified_.emplace(bytes.data(), Unverified{bytes, std::move(verify)});
}

void BorrowedFiles::verify_around(const Bytes& part) {
  // Declared first so that it is destroyed after the lock is released: dropping a file's last bytes
  // calls stop_watching(), which takes the same lock.
  decltype(unverified_)::node_type verified;
  const std::scoped_lock lock(mutex_);
  const auto next = unverified_.upper_bound(part.data());
  if (next == unverified_.begin()) return;
  const auto& [bytes, verify] = std::prev(next)->second;
  if (!std::less<>()(part.data(), bytes.data() + bytes.size())) return;
  verify();
  verified = unverified_.extract(std::prev(next));
}

BorrowScope::BorrowScope(BorrowedFiles::Purpose purpose)
    : BorrowScope(std::make_shared<BorrowedFiles>(purpose)) {}

BorrowScope::BorrowScope(std::shared_ptr<BorrowedFiles> files)
    : files_(std::move(files)), outer_(std::exchange(innermost_borrow_scope, this)) {}

BorrowScope::~BorrowScope() { innermost_borrow_scope = outer_; }

std::shared_ptr<BorrowedFiles> BorrowScope::current() {
  return innermost_borrow_scope ? innermost_borrow_scope->files_ : nullptr;
}

void require_unchanged_files() {
  if (const auto files = BorrowScope::current()) files->require_unchanged();
}

void verify_checksum(const Bytes& bytes, std::function<void()> verify) {
  // A checksum of this many bytes takes only a tenth of a millisecond.
  constexpr size_t kFew = 1 << 20;
  const auto files = BorrowScope::current();
  if (files && files->purpose() == BorrowedFiles::Purpose::kChecking && bytes.size() > kFew) {
    files->defer_checksum(bytes, std::move(verify));
  } else {
    verify();
  }
}

void verify_before_use(const Bytes& part) {
  if (const auto files = BorrowScope::current()) files->verify_around(part);
}

}  // namespace trueshape

#include "train/ranks/ranks.h"

#include <algorithm>
#include <charconv>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <queue>
#include <thread>

#include "core/base/fail.h"
#include "core/base/os.h"
#include "train/ranks/mpi.h"

namespace trueshape {
namespace {

int number_from_mpirun(const char* variable, int otherwise) {
  const char* value = std::getenv(variable);
  const std::string_view text = value ? value : "";
  std::from_chars(text.data(), text.data() + text.size(), otherwise);
  return otherwise;
}

}  // namespace

// Open MPI moves data only during a call, so sums that overlap other work run on this thread.
class Ranks::MpiThread {
 public:
  MpiThread() {
    std::thread([this] { serve(); }).detach();
  }

  void post(std::shared_ptr<Tensor> numbers) {
    const std::scoped_lock lock(mutex_);
    pending_.push(std::move(numbers));
    changed_.notify_all();
  }

  // Waits until all posted tensors have been summed, and returns the Mpi for the caller to use.
  const Mpi& idle_mpi() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return pending_.empty(); });
    return mpi_;
  }

 private:
  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return !pending_.empty(); });
      Tensor& numbers = *pending_.front();
      lock.unlock();
      mpi_.sum(numbers);
      lock.lock();
      pending_.pop();
      changed_.notify_all();
    }
  }

  Mpi mpi_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::queue<std::shared_ptr<Tensor>> pending_;
};

Ranks& Ranks::world() {
  static Ranks world;
  return world;
}

void Ranks::join() {
  const int count = number_from_mpirun("OMPI_COMM_WORLD_SIZE", 1);
  if (count <= 1) return;
  mpi_thread_ = new MpiThread();
  index_ = number_from_mpirun("OMPI_COMM_WORLD_RANK", 0);
  local_rank_count_ = std::max(1, number_from_mpirun("OMPI_COMM_WORLD_LOCAL_SIZE", 1));
  count_ = count;
}

int Ranks::cores() const {
  if (local_rank_count_ == 1) return os::usable_cores();
  // If mpirun has bound this rank to its own cores, usable_cores() is already its fair share.
  const auto fair = static_cast<int>(std::thread::hardware_concurrency()) / local_rank_count_;
  return std::clamp(fair, 1, os::usable_cores());
}

void Ranks::sum(Tensor& numbers) {
  if (mpi_thread_) mpi_thread_->idle_mpi().sum(numbers);
}

void Ranks::start_sum(std::shared_ptr<Tensor> numbers) {
  if (mpi_thread_) mpi_thread_->post(std::move(numbers));
}

void Ranks::await_sums() {
  if (mpi_thread_) mpi_thread_->idle_mpi();
}

bool Ranks::any(bool holds) {
  if (!mpi_thread_) return holds;
  float votes = holds ? 1 : 0;
  Tensor view = Tensor::view(DType::kFloat32, {}, &votes, nullptr);
  sum(view);
  return votes > 0;
}

std::optional<Finding> Ranks::first_finding(const std::optional<Finding>& own) {
  if (!mpi_thread_) return own;
  constexpr float kNone = -1;
  Tensor all(DType::kFloat32, {count_});
  const std::span<float> codes = all.mutable_values<float>();
  codes[index_] = own ? static_cast<float>(own->code) : kNone;
  sum(all);
  const auto first = std::ranges::find_if(codes, [](float code) { return code != kNone; });
  if (first == codes.end()) return std::nullopt;
  const auto root = static_cast<int>(first - codes.begin());
  // Only the code and the texts are broadcast. Other ranks start from an empty finding, so that
  // their own details are not mixed with the root's texts.
  Finding finding = root == index_ ? own.value_or(Finding()) : Finding();
  finding.code = static_cast<Code>(static_cast<int>(*first));
  for (std::string* text : {&finding.message, &finding.at, &finding.cause, &finding.help})
    mpi_thread_->idle_mpi().broadcast(*text, root);
  if (root > 0) finding.message += fmt::format(" (on rank {})", root);
  return finding;
}

void Ranks::fail_together(FunctionRef<void()> work) {
  if (!mpi_thread_) {
    work();
    return;
  }
  std::optional<Finding> fault;
  try {
    work();
  } catch (const Error& error) {
    fault = error.finding();
  }
  fault = first_finding(fault);
  if (!fault) return;
  mark_training_over();
  throw Error(std::move(*fault));
}

std::optional<Finding> Ranks::first_difference(std::span<const Setting> terms) {
  std::string all;
  for (const Setting& term : terms) all += fmt::format("{}:{}", term.value.size(), term.value);
  mpi_thread_->idle_mpi().broadcast(all, 0);
  std::string_view rest = all;
  for (const auto& [subject, value] : terms) {
    const size_t colon = rest.find(':');
    size_t size = 0;
    std::from_chars(rest.data(), rest.data() + rest.size(), size);
    const std::string_view first = rest.substr(colon + 1, size);
    rest.remove_prefix(colon + 1 + first.size());
    if (first == value) continue;
    return Finding{
        .code = Code::kUsage,
        .message = fmt::format("the ranks differ in {}: rank 0 has {}, but another has {}", subject,
                               first, value),
        .cause = "mpirun",
        .help = "give every rank the same model, data and options"};
  }
  return std::nullopt;
}

void Ranks::synchronize_start(std::span<const Setting> terms) {
  if (!mpi_thread_) return;
  std::optional<Finding> fault = first_finding(std::nullopt);
  if (!fault) fault = first_finding(first_difference(terms));
  stage_ = fault ? Stage::kTrainingOver : Stage::kTraining;
  if (fault) throw Error(std::move(*fault));
}

bool Ranks::leave(const std::optional<Finding>& fault) {
  if (stage_ == Stage::kPreparing) first_finding(fault);
  return !fault || stage_ != Stage::kTraining;
}

void Ranks::finalize() {
  if (mpi_thread_) mpi_thread_->idle_mpi().finalize();
}

}  // namespace trueshape

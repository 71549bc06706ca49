#include "convert/batch/rebatch.h"

#include "convert/batch/trial.h"

namespace trueshape::converting {
namespace {

// These limit the time spent on a graph whose batch size cannot be freed.
constexpr int kTrialsForOneNode = 128;
constexpr size_t kMostNodesLeft = 4;
// How many edits may depend on one another, as a Reshape's sizes do on those of a preceding Tile.
constexpr int kLongestChain = 3;

class Search {
 public:
  explicit Search(std::unique_ptr<RebatchTrial> start) : current_(std::move(start)) {}

  // Returns whether anything changed.
  bool run() {
    bool changed = false;
    bool has_loosened = false;
    while (const std::string* node = first_stuck(*current_)) {
      trials_left_ = kTrialsForOneNode;
      std::unique_ptr<RebatchTrial> next = with_reshape_freed(*current_, *node);
      if (!next && !std::exchange(has_loosened, true)) next = current_->with_loose_hints();
      if (!next) next = with_constant_freed(*current_, *node, kLongestChain);
      if (next) {
        current_ = std::move(next);
        changed = true;
      } else if (left_.insert(*node); left_.size() == kMostNodesLeft) {
        break;
      }
    }
    return changed;
  }

  const RebatchTrial& result() const { return *current_; }

 private:
  const std::string* first_stuck(const RebatchTrial& trial) const {
    const auto found = std::ranges::find_if(
        trial.stuck(), [&](const std::string& node) { return !left_.contains(node); });
    return found == trial.stuck().end() ? nullptr : &*found;
  }

  static bool frees_node(const RebatchTrial* next, const RebatchTrial& trial,
                         const std::string& node) {
    return next != nullptr && next->fault_count() <= trial.fault_count() &&
           std::ranges::count(next->stuck(), node) < std::ranges::count(trial.stuck(), node);
  }

  static std::unique_ptr<RebatchTrial> with_reshape_freed(const RebatchTrial& trial,
                                                          const std::string& node) {
    std::unique_ptr<RebatchTrial> next = trial.with_reshape_freed(node);
    return frees_node(next.get(), trial, node) ? std::move(next) : nullptr;
  }

  // Frees, in turn, the nodes before `node` that an edit has made stuck. Null if that fails.
  std::unique_ptr<RebatchTrial> settled_before(std::unique_ptr<RebatchTrial> trial,
                                               const std::string& node, int chain) {
    while (trial) {
      const std::string* earlier = first_stuck(*trial);
      if (!earlier || !trial->runs_before(*earlier, node)) break;
      if (chain == 0) return nullptr;
      std::unique_ptr<RebatchTrial> next = with_reshape_freed(*trial, *earlier);
      trial = next ? std::move(next) : with_constant_freed(*trial, *earlier, --chain);
    }
    return trial;
  }

  std::unique_ptr<RebatchTrial> with_constant_freed(const RebatchTrial& trial,
                                                    const std::string& node, int chain) {
    std::vector<SuspectConstant> suspects = trial.suspects_of(node);
    std::ranges::stable_sort(suspects, {}, &SuspectConstant::is_computed);
    for (const SuspectConstant& suspect : suspects) {
      if (trials_left_-- <= 0) break;
      std::unique_ptr<RebatchTrial> next = trial.with_freed(suspect, node);
      if (!frees_node(next.get(), trial, node)) continue;
      next = settled_before(std::move(next), node, chain);
      if (frees_node(next.get(), trial, node)) return next;
    }
    return nullptr;
  }

  std::unique_ptr<RebatchTrial> current_;
  std::set<std::string> left_;  // the stuck nodes that no edit could free
  int trials_left_ = 0;
};

}  // namespace

bool rebatch(GraphDraft& draft, const std::vector<InputAxis>& axes, int64_t old_size) {
  Search search(std::make_unique<RebatchTrial>(draft, axes, old_size));
  if (!search.run()) return false;
  draft = search.result().draft();
  return true;
}

std::vector<std::optional<BatchLayout>> places_in_outputs(GraphDraft draft,
                                                          const std::vector<InputAxis>& axes,
                                                          int64_t old_size) {
  std::vector<std::optional<BatchLayout>> places(draft.outputs.size());
  Search search(std::make_unique<RebatchTrial>(std::move(draft), axes, old_size));
  search.run();
  for (size_t i = 0; i < places.size(); ++i) places[i] = search.result().place_in_output(i);
  return places;
}

}  // namespace trueshape::converting

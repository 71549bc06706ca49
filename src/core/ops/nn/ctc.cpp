#include "core/ops/nn/ctc.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <map>
#include <queue>

namespace trueshape::ops {
namespace {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();

double add_logs(double a, double b) {
  if (a < b) std::swap(a, b);
  return b == kImpossible ? a : a + std::log1p(std::exp(b - a));
}

// The log probabilities of the paths that spell a prefix, by how they end.
struct PrefixScores {
  double in_blank = kImpossible;
  double in_label = kImpossible;
  double total = kImpossible;
};

// A node of the tree of all prefixes that have been in the beam.
struct Prefix {
  Prefix* parent = nullptr;
  int64_t label = -1;
  PrefixScores before;
  PrefixScores now;
  std::map<int64_t, Prefix*> children;

  bool is_in_beam() const { return now.total > kImpossible; }
  // A label that repeats the last one needs a blank in between.
  double chance_to_append(int64_t next) const {
    return next == label ? before.in_blank : before.total;
  }
};

class Beam {
 public:
  explicit Beam(int64_t width) : width_(width) {
    members_.push(&prefixes_.emplace_back(Prefix{.now = {.in_blank = 0, .total = 0}}));
  }

  void advance(std::span<const double> logits) {
    double total = kImpossible;
    for (const double logit : logits) total = add_logs(total, logit);
    const std::vector<Prefix*> old = take_members();
    for (Prefix* prefix : old) prefix->before = prefix->now;
    for (Prefix* prefix : old) {
      PrefixScores& now = prefix->now;
      if (const Prefix* parent = prefix->parent) {
        if (parent->is_in_beam())
          now.in_label = add_logs(now.in_label, parent->chance_to_append(prefix->label));
        now.in_label += logits[prefix->label] - total;
      }
      now.in_blank = prefix->before.total + logits.back() - total;
      now.total = add_logs(now.in_blank, now.in_label);
      members_.push(prefix);
    }
    for (Prefix* prefix : old) {
      if (!has_room_for(prefix->before.total)) continue;
      for (int64_t label = 0; label + 1 < std::ssize(logits); ++label) {
        offer(*prefix, label, prefix->chance_to_append(label) + logits[label] - total);
      }
    }
  }

  // The best first.
  std::vector<Prefix*> take_members() {
    std::vector<Prefix*> sorted(members_.size());
    for (size_t i = sorted.size(); i-- > 0; members_.pop()) sorted[i] = members_.top();
    return sorted;
  }

 private:
  struct IsLikelier {
    bool operator()(const Prefix* a, const Prefix* b) const { return a->now.total > b->now.total; }
  };

  bool has_room_for(double chance) const {
    return chance > kImpossible &&
           (std::ssize(members_) < width_ || chance > members_.top()->now.total);
  }

  void offer(Prefix& parent, int64_t label, double chance) {
    const auto known = parent.children.find(label);
    Prefix* child = known == parent.children.end() ? nullptr : known->second;
    if (child && child->is_in_beam()) return;
    if (!has_room_for(chance)) {
      // As in TensorFlow, a prefix that has left the beam and cannot return is no longer extended.
      if (child) child->before = {};
      return;
    }
    if (!child) child = parent.children[label] = &prefixes_.emplace_back(Prefix{&parent, label});
    if (std::ssize(members_) == width_) {
      Prefix* weakest = members_.top();
      members_.pop();
      weakest->now = {};
    }
    child->now = {.in_label = chance, .total = chance};
    members_.push(child);
  }

  int64_t width_;
  std::deque<Prefix> prefixes_;
  std::priority_queue<Prefix*, std::vector<Prefix*>, IsLikelier> members_;  // the weakest on top
};

void merge_repeats(Indices& labels) {
  labels.erase(std::ranges::unique(labels).begin(), labels.end());
}

}  // namespace

Labelling decode_greedily(const Steps& steps, int64_t blank, bool merges_repeats) {
  Labelling result;
  for (const std::span<const double> logits : steps) {
    const auto best = std::ranges::max_element(logits);
    result.labels.push_back(best - logits.begin());
    result.score -= *best;
  }
  if (merges_repeats) merge_repeats(result.labels);
  std::erase(result.labels, blank);
  return result;
}

std::vector<Labelling> search_beam(const Steps& steps, int64_t width, bool merges_repeats) {
  Beam beam(width);
  for (const std::span<const double> logits : steps) beam.advance(logits);
  std::vector<Labelling> results;
  for (const Prefix* prefix : beam.take_members()) {
    Labelling& result = results.emplace_back(Labelling{.score = prefix->now.total});
    for (; prefix->parent; prefix = prefix->parent) result.labels.push_back(prefix->label);
    std::ranges::reverse(result.labels);
    if (merges_repeats) merge_repeats(result.labels);
  }
  return results;
}

}  // namespace trueshape::ops

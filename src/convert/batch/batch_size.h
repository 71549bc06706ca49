// The batch size in a program that was lowered with it free: where it is in each tensor, and which
// nodes work only at the size that the model was built for.
#pragma once

#include "core/ir/program.h"

namespace trueshape::converting {

// Where the samples lie in a tensor. Their axis may be [outer, batch, inner], flattened.
struct BatchLayout {
  int axis = 0;
  int64_t outer = 1;
  int64_t inner = 1;

  bool operator==(const BatchLayout&) const = default;
};

class BatchSize {
 public:
  // Each of `axes` must be one and the same symbol in `program`, which must outlive this.
  BatchSize(const Program& program, std::span<const InputAxis> axes, int64_t old_size);

  const Dim& symbol() const { return symbol_; }
  int64_t old_size() const { return old_size_; }

  bool is_in(const Dim& size) const;
  bool is_in(Value value) const;
  bool is_equal_to(const Dim& size) const { return is_factor_of(size) && evaluate(size, 1) == 1; }
  // Whether the size is the batch size times something else.
  bool is_factor_of(const Dim& size) const;
  // With a made-up value for each other symbol.
  int64_t at_old_size(const Dim& size) const { return evaluate(size, old_size_); }

  // How many runs of all the samples there are along an axis that the batch size is a factor of.
  int64_t runs_along(Value value, int axis) const;
  // Empty unless the samples lie along exactly one axis. Other free sizes count as made-up ones.
  std::optional<BatchLayout> place_in(Value value) const;

  // Whether it is a demand that some batch sizes do not meet.
  bool is_limited_by(const Node& node) const;
  // How many of the parts that it joins still have the old size where another has the batch's.
  int64_t count_parts_behind(const Node& node) const;
  // Whether it takes all the samples at the old size, and only some of them at a larger one.
  bool is_cut_short_by(const Node& node) const;
  // If the value is a sum over the samples, how many terms each element has at the old size; else
  // 0.
  int64_t count_summed_in(Value value) const;
  // Whether all demands on nothing but the batch size hold at this one.
  bool admits(int64_t size) const;

 private:
  int64_t evaluate(const Dim& size, int64_t batch) const;
  void follow_into_loop(Node& loop);
  int64_t derive_runs(const Node& node, Value value, int axis) const;

  const Program& program_;
  Dim symbol_;
  int64_t old_size_;
  std::vector<SymbolId> input_symbols_;
  // The sizes in loops that begin as the batch's, and that a constant sets back to the old one.
  std::map<SymbolId, Dim> stand_ins_;
  std::vector<Condition> own_demands_;
  std::map<std::pair<int, int>, int64_t> runs_;  // by the value's id and the axis, if not 1
};

// The given samples of a tensor, in that order.
Tensor pick_samples(const Tensor& tensor, const BatchLayout& place,
                    std::span<const int64_t> samples);

}  // namespace trueshape::converting

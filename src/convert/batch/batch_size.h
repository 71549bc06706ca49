// Follows the batch size through a program that was lowered with it as a symbol. It finds the batch
// axis of each tensor, and the nodes that work only at the model's original batch size.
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
  // Evaluates `size` at the old batch size, with an arbitrary value for each other symbol.
  int64_t at_old_size(const Dim& size) const { return evaluate(size, old_size_); }

  // For an axis that is [outer, batch, inner] flattened, the size of `outer`.
  int64_t runs_along(Value value, int axis) const;
  // The value's batch layout. Empty unless exactly one axis holds the samples. Other free sizes are
  // given an arbitrary value.
  std::optional<BatchLayout> place_in(Value value) const;

  // Whether `node` is a demand that some batch sizes do not meet.
  bool is_limited_by(const Node& node) const;
  // For a Concat, how many operands still have a constant size where another has the batch size.
  int64_t count_parts_behind(const Node& node) const;
  // Whether `node` is a slice or gather that takes all the samples at the old size, but only some
  // at a larger size.
  bool is_cut_short_by(const Node& node) const;
  // If the value is a sum over the samples, how many terms each element has at the old size; else
  // 0.
  int64_t count_summed_in(Value value) const;
  // Whether all the demands that involve only the batch size hold at `size`.
  bool admits(int64_t size) const;

 private:
  int64_t evaluate(const Dim& size, int64_t batch) const;
  void follow_into_loop(Node& loop);
  int64_t derive_runs(const Node& node, Value value, int axis) const;

  const Program& program_;
  Dim symbol_;
  int64_t old_size_;
  std::vector<SymbolId> input_symbols_;
  // Maps the symbols of loop variables to their initial sizes, for sizes that start from the batch
  // size and that a constant in the body resets to the old size.
  std::map<SymbolId, Dim> stand_ins_;
  std::vector<Condition> own_demands_;
  // The results of runs_along other than 1, by the value's id and the axis.
  std::map<std::pair<int, int>, int64_t> runs_;
};

// The given samples of a tensor, in that order.
Tensor pick_samples(const Tensor& tensor, const BatchLayout& place,
                    std::span<const int64_t> samples);

}  // namespace trueshape::converting

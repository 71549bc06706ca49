// A target's limits on sizes. Where the sizes are free, the limits become requirements on them.
#pragma once

#include "core/ir/program.h"

namespace trueshape::targets {

class SizeLimits {
 public:
  // The program must outlive this.
  explicit SizeLimits(const Program& program);

  // Whether the product of `factors` can be `most` or less. If that is up to the free sizes of the
  // inputs, it is required of them. A size that depends on data counts as 1.
  bool admits(const Shape& factors, int64_t most);

  // Such as "batch <= 512" and "h*w <= 2048", without those that provably follow from another.
  std::vector<std::string> statements() const;

  // Its value where every free size is large, and infinity if that overflows.
  double at_large_sizes(const Dim& size) const;

 private:
  // No factor is a number, or has one as a common factor of its terms.
  struct Limit {
    Shape factors;
    int64_t most = 0;
    Dim product;
  };

  double value_at(const Dim& size, int64_t free_size) const;
  int64_t common_factor(const Dim& size) const;
  std::optional<int64_t> largest_size_within(const Limit& limit) const;
  bool implies(const Limit& stricter, const Limit& other) const;

  const Symbols& symbols_;
  std::vector<bool> is_of_input_;  // by symbol
  std::vector<Limit> limits_;
};

}  // namespace trueshape::targets

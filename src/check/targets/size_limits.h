// A target's limits on sizes. Where the sizes are free, the limits become requirements on them.
#pragma once

#include "core/ir/program.h"

namespace trueshape::targets {

class SizeLimits {
 public:
  // The program must outlive this.
  explicit SizeLimits(const Program& program);

  // Whether the product of `factors` can be at most `most`. If that depends on the inputs' free
  // sizes, it is recorded as a requirement on them. A size that depends on data counts as 1.
  bool admits(const Shape& factors, int64_t most);

  // The requirements as text, such as "h*w <= 2048". Any that another provably implies is left out.
  std::vector<std::string> statements() const;

  // The value of `size` when every free size is large, or infinity if that overflows.
  double at_large_sizes(const Dim& size) const;

 private:
  // The product of `factors` must be at most `most`. Constant factors have been divided out.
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
  std::vector<bool> is_of_input_;  // whether each symbol is a size of an input
  std::vector<Limit> limits_;
};

}  // namespace trueshape::targets

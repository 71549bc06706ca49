// Rewrites a Reshape's new sizes for any batch size. A Reshape keeps the order of the elements, so
// the batch's position in its input shows which new size is the batch, even if others equal it.
#pragma once

#include "convert/batch/batch_size.h"
#include "convert/emit/emitter.h"

namespace trueshape::converting {

class ReshapeEdit {
 public:
  // Empty unless `origin` is a Reshape whose new sizes include the old batch size. A Reshape that
  // spreads the samples over several axes counts only if it `fails` at other batch sizes.
  static std::optional<ReshapeEdit> find(const Origin& origin, const BatchSize& batch, bool fails);

  // Emits a replacement for the sizes in `operand` that is right for any batch size.
  TensorRef emit(Emitter& out, const std::string& operand) const;
  // Whether emit() reads the batch size, rather than writing a -1.
  bool needs_batch_size() const { return !plain_; }

 private:
  ReshapeEdit() = default;

  Value operand_;
  // Each new size is multiplied by its factor, and divided by that factor's value at the old size.
  Shape factors_;
  Extents divisors_;
  std::optional<Extents> plain_;
};

}  // namespace trueshape::converting

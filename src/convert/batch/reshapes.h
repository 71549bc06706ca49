// A Reshape keeps the order of the elements, so the place of the batch in its input tells which of
// its new sizes is the batch's, however many others happen to be equal to it.
#pragma once

#include "convert/batch/batch_size.h"
#include "convert/emit/emitter.h"

namespace trueshape::converting {

class ReshapeEdit {
 public:
  // Empty unless `origin` is a Reshape that has the old batch size among its new sizes. One that
  // deals the samples out over several axes counts only if it `fails` at other batch sizes.
  static std::optional<ReshapeEdit> find(const Origin& origin, const BatchSize& batch, bool fails);

  // The sizes that are right for any batch, in place of `operand`.
  TensorRef emit(Emitter& out, const std::string& operand) const;
  // Whether that reads the batch size, rather than leaving it to a -1.
  bool needs_batch_size() const { return !plain_; }

 private:
  ReshapeEdit() = default;

  Value operand_;
  // Each new size is to be multiplied by its factor, and divided by what that used to be.
  Shape factors_;
  Extents divisors_;
  std::optional<Extents> plain_;
};

}  // namespace trueshape::converting

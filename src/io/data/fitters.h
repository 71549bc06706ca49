// The parts of fit().
#pragma once

#include "io/data/fit.h"

namespace trueshape::data {

FittedTensor fit_image(const Item& item, const TensorSpec& wanted, const PixelScale& scale);
FittedTensor fit_table(const Item& item, const TensorSpec& wanted);

constexpr int64_t kFree = -1;

// The sizes of a shape of known rank, with kFree for those that are no numbers.
Extents sizes_of(const ReportedShape& shape);

}  // namespace trueshape::data

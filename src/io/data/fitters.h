// The parts of fit().
#pragma once

#include "io/data/fit.h"

namespace trueshape::data {

Fitted fit_image(const Item& item, const Wanted& wanted, const PixelScale& scale);
Fitted fit_table(const Item& item, const Wanted& wanted);

constexpr int64_t kFree = -1;

// The sizes of a shape of known rank, with kFree for those that are no numbers.
Extents sizes_of(const ReportedShape& shape);

}  // namespace trueshape::data

// One part of a partitioned variable, as a saver spells it: the whole shape, and then for each
// axis a start and a length, or a dash for all of it: "6 4 0,3:-".
#pragma once

#include <string>

#include "core/base/stored_tensor.h"

namespace trueshape::tensorflow {

StoredTensor read_partition(const StoredTensor& whole, const std::string& spec);

// `whole` with that part replaced.
Tensor write_partition(const Tensor& whole, const std::string& spec, const Tensor& part);

}  // namespace trueshape::tensorflow

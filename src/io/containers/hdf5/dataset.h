#pragma once

#include <string>

#include "core/base/stored_tensor.h"
#include "io/containers/hdf5/header.h"

namespace trueshape::hdf5 {

// Checks that the elements are all there, but does not read them.
StoredTensor read_dataset(const File& file, const Header& header, const std::string& path);

}  // namespace trueshape::hdf5

// The bodies of the messages that give an array's type and shape, spelt as h5py spells them.
#pragma once

#include <string>

#include "trueshape/tensor.h"

namespace trueshape::hdf5 {

std::string datatype_message(DType dtype);
std::string dataspace_message(const Extents& extents);

}  // namespace trueshape::hdf5

// The HDF5 files of Keras 2 and 3.
#pragma once

#include "core/base/bytes.h"
#include "frontends/keras/formats/part.h"

namespace trueshape {

keras::Document read_keras_h5(const Bytes& file, Part part = Part::kWhole);

}  // namespace trueshape

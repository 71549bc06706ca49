// The .keras format, which Keras 2 writes too.
#pragma once

#include "frontends/keras/formats/part.h"
#include "io/containers/folder.h"

namespace trueshape {

// `folder` is the archive, or the same unpacked.
keras::Document read_keras_v3(const Folder& folder, Part part = Part::kWhole);

// Adds what an HDF5 file such as `model.weights.h5` holds.
void read_weights_by_path(const Bytes& file, keras::Document& document);

}  // namespace trueshape

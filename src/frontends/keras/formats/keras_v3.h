// The .keras format, which Keras 2 writes too.
#pragma once

#include "frontends/keras/formats/part.h"
#include "io/containers/folder.h"

namespace trueshape {

// `folder` is the archive, or a folder with its unpacked contents.
keras::Document read_keras_v3(const Folder& folder, Part part = Part::kWhole);

// Adds the weights in an HDF5 file such as `model.weights.h5` to the document.
void read_weights_by_path(const Bytes& file, keras::Document& document);

// HDF5 lists "vars/10" before "vars/2". A stable sort by length restores the numeric order.
void sort_by_number(std::vector<keras::StoredWeight>& weights);

}  // namespace trueshape

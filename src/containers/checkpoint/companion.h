// A checkpoint that belongs to a model, and so must lie within its folder or archive.
#pragma once

#include "containers/checkpoint/bundle.h"
#include "containers/folder.h"

namespace trueshape::checkpoint {

Bundle read_bundle(const Folder& folder, const std::string& prefix);

}  // namespace trueshape::checkpoint

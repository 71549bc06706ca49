// A filter that was applied to a dataset's chunks when they were written.
#pragma once

#include <vector>

#include "io/containers/hdf5/file.h"

namespace trueshape::hdf5 {

enum class Filter : uint8_t { kDeflate = 1, kShuffle = 2, kFletcher32 = 3 };

// Returns the filters in the order they were applied. An unsupported one is a finding about `name`.
std::vector<Filter> read_filters(Cursor message, std::string_view name);

// `size` is that of the chunk before any filter.
Bytes undo_filter(Filter filter, const Bytes& chunk, uint64_t size, size_t element_size);

}  // namespace trueshape::hdf5

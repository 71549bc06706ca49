// The work of `diff` and `diff_half_precision`, which trueshape/diff.h describes.
#pragma once

#include "trueshape/diff.h"

namespace trueshape {

Comparison diff_files(const std::filesystem::path& first, const std::filesystem::path& second,
                      const DiffOptions& options, std::span<const Data> inputs);

Comparison diff_precisions(const std::filesystem::path& model, const DiffOptions& options,
                           std::span<const Data> inputs);

}  // namespace trueshape

#include "diff/diff.h"

#include "api/for_cpp.h"

namespace trueshape {

Comparison diff(const std::filesystem::path& first, const std::filesystem::path& second,
                const DiffOptions& options, std::span<const Data> inputs) {
  return run_for_cpp([&] { return diff_files(first, second, options, inputs); });
}

Comparison diff_half_precision(const std::filesystem::path& model, const DiffOptions& options,
                               std::span<const Data> inputs) {
  return run_for_cpp([&] { return diff_precisions(model, options, inputs); });
}

}  // namespace trueshape

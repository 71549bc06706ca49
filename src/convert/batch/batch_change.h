// What the shapes that a user gives ask of a model's batch size.
#pragma once

#include "frontends/model_file.h"

namespace trueshape::converting {

// A batch size that is to be another than the one that the model was built for.
struct BatchChange {
  std::vector<InputAxis> axes;
  int64_t old_size = 0;
  // Empty if it is to be free.
  std::optional<int64_t> new_size;
};

// The batch is the axis that is called so, or else the first. `asked` is lowered from `model`.
std::optional<BatchChange> find_batch_change(const ModelFile& model, const Program& asked);

// The inputs' shapes in `asked`, with `batch` on those axes.
std::vector<ReportedShape> shapes_with_batch(const Program& asked, std::span<const InputAxis> axes,
                                             const ReportedDim& batch);
// What lowers the same part of the model at those shapes.
LowerOptions options_with_batch(const Program& asked, std::span<const InputAxis> axes,
                                const ReportedDim& batch);

// A name that no user can give to a size.
constexpr const char* kBatchSymbol = "the batch size";

}  // namespace trueshape::converting

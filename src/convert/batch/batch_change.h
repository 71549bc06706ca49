// Works out whether the shapes that a user gives change a model's batch size.
#pragma once

#include "frontends/model_file.h"

namespace trueshape::converting {

// A change from the batch size that the model was built for.
struct BatchChange {
  std::vector<InputAxis> axes;
  int64_t old_size = 0;
  // Empty if the batch size is to become free.
  std::optional<int64_t> new_size;
};

// The batch axis is the axis named "batch", or else the first. `asked` is lowered from `model`.
std::optional<BatchChange> find_batch_change(const ModelFile& model, const Program& asked);

// The inputs' shapes in `asked`, with `batch` on those axes.
std::vector<ReportedShape> shapes_with_batch(const Program& asked, std::span<const InputAxis> axes,
                                             const ReportedDim& batch);
// The options that lower the same part of the model at the shapes of shapes_with_batch.
LowerOptions options_with_batch(const Program& asked, std::span<const InputAxis> axes,
                                const ReportedDim& batch);

// A name that no user can give to a size.
constexpr const char* kBatchSymbol = "the batch size";

}  // namespace trueshape::converting

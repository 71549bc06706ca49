// Whether a model that was given new shapes really takes them.
#pragma once

#include "check/bound_model.h"
#include "convert/batch/batch_change.h"

namespace trueshape::checking {

// `options`, which `asked` was made with, at the batch size that the model was built for.
Options at_own_batch(const BoundModel& asked, Options options);

// `result` was made of the model in `asked`, to take the shapes that are asked there. `part`
// chooses the same outputs of it.
class NewShapes {
 public:
  NewShapes(const BoundModel& asked, const ModelFile& result, const LowerOptions& part);

  // Proves from the demands of its nodes that it takes any batch, and other free sizes than those
  // that it had. Runs nothing.
  std::optional<Finding> find_limit() const;
  // Runs it at other batch sizes, where each sample must get the outputs that it gets at the old
  // one.
  std::optional<Finding> find_wrong_batch(std::optional<int> threads) const;

 private:
  Options options_at(const std::vector<ReportedShape>& shapes) const;
  Options options_with_batch(const ReportedDim& batch) const;
  std::vector<InputAxis> batch_axes_in(const Program& program) const;
  bool is_surely_batch() const;
  std::optional<Finding> find_batch_limit() const;
  std::optional<Finding> find_pinned_size() const;

  const Program& asked_;
  const ModelFile& result_;
  Options part_;
  std::optional<converting::BatchChange> change_;
  std::vector<std::string>
      names_;  // in the result, of each input that is asked; empty if it has none
};

}  // namespace trueshape::checking

// Checks that a model that was given new input shapes really works at them.
#pragma once

#include "check/bound_model.h"
#include "convert/batch/batch_change.h"

namespace trueshape::checking {

// Returns `options`, which `asked` was built with, set to the model's original batch size.
Options at_own_batch(const BoundModel& asked, Options options);

// `result` is the model of `asked`, rewritten for the shapes that `asked` requests. `part` selects
// the same outputs in `result`.
class NewShapes {
 public:
  NewShapes(const BoundModel& asked, const ModelFile& result, const LowerOptions& part);

  // Returns a finding if the nodes' demands still limit the batch size, or pin a freed size to its
  // old value. It runs nothing.
  std::optional<Finding> find_limit() const;
  // Runs the result at other batch sizes, and returns a finding if a sample's outputs change.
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
  // The name that each input of `asked_` has in the result, or "" if the result lacks that input.
  std::vector<std::string> names_;
};

}  // namespace trueshape::checking

#pragma once

#include <list>

#include "train/step_driver.h"

namespace trueshape::train {

// Gives a driver batches that come only once, and that may differ in shape. It compiles a step for
// each new shape. The driver and the options must outlive the feed.
class StreamFeed {
 public:
  StreamFeed(StepDriver& driver, const Options& options) : driver_(driver), options_(options) {}

  // Matches the arrays of a batch with the model's inputs and outputs.
  Dataset read(const Samples& batch);
  // Whether a step has been compiled for this batch's shapes and the current class weights.
  bool has_step_for(const Dataset& batch) const;
  // Has the driver take a step. The caller's arrays are not kept.
  void step(const Dataset& batch);

 private:
  // The key of a compiled step: the shapes and the class weights that it was compiled for.
  struct Form {
    std::vector<ReportedShape> shapes;
    std::map<int64_t, double> class_weights;

    bool operator==(const Form&) const = default;
  };

  struct Compiled {
    Form form;
    std::shared_ptr<CompiledStep> step;
  };

  Form form_of(const Dataset& batch) const;
  std::shared_ptr<CompiledStep> step_for(const Dataset& batch);

  StepDriver& driver_;
  const Options& options_;
  // Cached from the latest batch, and reused while the names of the inputs stay the same.
  std::vector<std::string> names_;
  std::shared_ptr<const checking::BoundModel> bound_model_;
  LabelLayouts layouts_;
  std::optional<int64_t> first_size_;  // the size of the first batch
  std::list<Compiled> steps_;          // the most recently used first
};

}  // namespace trueshape::train

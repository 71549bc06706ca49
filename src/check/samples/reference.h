// Running a rewritten model beside its source.
#pragma once

#include "check/samples/sample.h"
#include "core/base/thread_pool.h"

namespace trueshape::checking {

// The difference between corresponding outputs of two models.
struct Difference {
  enum class Kind : uint8_t { kValues, kShape, kNotFinite };

  // The error relative to the output's largest magnitude. Infinite unless the kind is kValues.
  double size = 0;
  Kind kind = Kind::kValues;
  std::string output;
  // The input that both models were given.
  Sample sample;
};

// A model's outputs for generated data and for the user's data, to compare other models with.
class ReferenceOutputs {
 public:
  // `given` is for the inputs of `bound_model`, or empty. Throws if the model runs on none of the
  // data.
  ReferenceOutputs(const BoundModel& bound_model, ThreadPool& threads, const Sample& given = {});

  // The largest difference between these outputs and those of `model`, skipping reference NaNs.
  // `part` names the corresponding inputs and outputs of `model`; otherwise they match by position.
  // Throws if `model` fails on any of the data.
  Difference compare(const ModelFile& model, const LowerOptions& part) const;

  // The first layer that has the same name and shape in both models, but different values for the
  // sample of `difference`.
  std::optional<Origin> first_layer_to_differ(const ModelFile& model, LowerOptions part,
                                              const Difference& difference) const;

  // The largest difference that rounding alone can explain.
  double tolerance() const { return tolerance_; }
  // The name of an output that is all NaN for all the data, so that comparing it proves nothing.
  std::optional<std::string> output_without_numbers() const;

 private:
  struct Run {
    SampleSeries series;
    std::vector<std::vector<Tensor>> outputs;  // for each sample
    bool is_random = false;
  };

  void add(const SampleSeries& series);

  const BoundModel& bound_model_;
  ThreadPool& threads_;
  std::vector<Run> runs_;
  double tolerance_;
};

// Marks a Keras model with the newest release of its generation, since that release will load it.
ModelFile as_loaded_by_newest_keras(ModelFile model);

}  // namespace trueshape::checking

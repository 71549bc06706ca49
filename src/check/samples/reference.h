// Running a rewritten model beside its source.
#pragma once

#include "check/samples/sample.h"
#include "core/base/thread_pool.h"

namespace trueshape::checking {

// Between an output of one model and that of another.
struct Difference {
  enum class Kind : uint8_t { kValues, kShape, kNotFinite };

  // Over the largest magnitude in the output. It is infinite unless the kind is kValues.
  double size = 0;
  Kind kind = Kind::kValues;
  std::string output;
  // What both were given.
  Sample sample;
};

// What a model computes for made-up data, and for the user's.
class ReferenceOutputs {
 public:
  // `given` is for the inputs of `bound_model`, or empty. Throws if the model runs on none of the
  // data.
  ReferenceOutputs(const BoundModel& bound_model, ThreadPool& threads, const Sample& given = {});

  // The largest between these outputs and those of `model`, where these are numbers. `part` names
  // the same inputs and outputs in that, or else leaves them to their order. Throws if `model`
  // fails on any of the data.
  Difference compare(const ModelFile& model, const LowerOptions& part) const;

  // The first layer that both have, under one name and with one shape, and compute differently for
  // the sample of `difference`.
  std::optional<Origin> first_layer_to_differ(const ModelFile& model, LowerOptions part,
                                              const Difference& difference) const;

  // What rounding alone can explain.
  double tolerance() const { return tolerance_; }
  // An output that is nothing but NaN for all the data, so that any other would pass for it.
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

// The model as the program that loads it will take it, which is the newest Keras whichever wrote
// it.
ModelFile as_loaded_by_newest_keras(ModelFile model);

}  // namespace trueshape::checking

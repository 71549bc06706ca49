// Running a converted model beside its source.
#pragma once

#include "base/thread_pool.h"
#include "diagnose/question.h"

namespace trueshape {

// What a model computes for made-up data.
class Reference {
 public:
  // Throws if the model cannot be run on such data.
  Reference(const diagnose::Question& question, ThreadPool& threads);

  struct Difference {
    double size = 0;  // over the largest magnitude in the output; infinite for another shape
    std::string output;
  };

  // The largest between these outputs and those of `model`. `part` names the same inputs and
  // outputs in that, or else leaves them to their order.
  Difference compare(const ModelFile& model, LowerOptions part) const;

  // What rounding alone can explain.
  double tolerance() const { return tolerance_; }

 private:
  ThreadPool& threads_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::vector<std::string> names_;
  double tolerance_;
};

}  // namespace trueshape

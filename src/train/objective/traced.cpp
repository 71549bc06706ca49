#include "train/objective/traced.h"

#include "frontends/keras/traced/traced_function.h"
#include "train/objective/crossentropy.h"

namespace trueshape::keras {
namespace {

Value judge(const Spec& spec, const LabelledOutput& pair, const std::string& state_key = {}) {
  const JudgedBatch batch{pair.labels,
                          {pair.predictions, pair.mask},
                          remembered_logits(pair.predictions),
                          pair.weights};
  return ops::cast(judge_with_traced_function(spec.annotation(), batch, state_key),
                   pair.predictions.dtype());
}

}  // namespace

Value traced_loss(const Spec& spec, const LabelledOutput& pair) {
  const Value loss = judge(spec, pair);
  if (loss.rank() > 0) fail(Code::kUnsupportedOp, "it gives {}, and not one number", loss.shape());
  return loss;
}

Measurement traced_metric(const Spec& spec, const LabelledOutput& pair,
                          const std::string& state_key) {
  const Value figures = judge(spec, pair, state_key);
  Measurement measurement =
      for_each_part(ops::reshape(figures, {product(figures.shape())}),
                    [](Sums sums) { return std::vector(sums.begin(), sums.end()); });
  measurement.is_running_figure = true;
  return measurement;
}

}  // namespace trueshape::keras

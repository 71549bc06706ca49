#include "train/objective/penalties.h"

#include "frontends/keras/traced/traced_function.h"
#include "train/objective/labelled_output.h"

namespace trueshape::keras {
namespace {

using namespace ops;

Value elastic_penalty(Value x, double l1, double l2) {
  Value cost = scalar_like(x, 0);
  if (l1 != 0) cost = cost + total(abs(x)) * l1;
  if (l2 != 0) cost = cost + total(square(x)) * l2;
  return cost;
}

// The mean cosine between different rows, or different columns.
Value orthogonal_penalty(Value x, const Settings& config) {
  require_rank(x, 2, "what an orthogonal regulariser acts on");
  const Value rows =
      l2_normalize(config.text("mode", "rows") == "rows" ? x : transpose(x, {1, 0}), {1});
  const Value diagonal = one_hot(iota(x.graph(), rows.dim(0), x.dtype()), rows.dim(0));
  const Value cosines = abs(matmul(rows, rows, false, true) * (1 - diagonal));
  return total(cosines) / total(1 - diagonal) * config.number("factor", 0.01);
}

}  // namespace

Value penalty(const Json& regularizer, Value x) {
  const Spec spec(regularizer);
  if (spec.is_traced()) return total(apply_traced_function(spec.annotation(), x, false));
  const Settings config = spec.config();
  if (spec.key() == "l1") return elastic_penalty(x, config.number("l1", 0.01), 0);
  if (spec.key() == "l2") return elastic_penalty(x, 0, config.number("l2", 0.01));
  if (spec.key() == "l1l2")
    return elastic_penalty(x, config.number("l1", 0), config.number("l2", 0));
  if (spec.key() == "orthogonalregularizer") return orthogonal_penalty(x, config);
  spec.fail_unknown("regulariser");
}

Value constrain(const Json& constraint, Value weight) {
  const Spec spec(constraint);
  if (spec.is_traced()) return apply_traced_function(spec.annotation(), weight, false);
  const Settings config = spec.config();
  if (spec.key() == "nonneg") return maximum(weight, 0);
  const Value norms = sqrt(sum(square(weight), config.integers("axis", 0), true));
  const auto with_norms = [&](Value wanted) { return weight * (wanted / (norms + kEpsilon)); };
  if (spec.key() == "unitnorm") return weight / (norms + kEpsilon);
  if (spec.key() == "maxnorm") return with_norms(minimum(norms, config.number("max_value", 2)));
  if (spec.key() == "minmaxnorm") {
    const double rate = config.number("rate", 1);
    const Value inside = clip(norms, config.number("min_value", 0), config.number("max_value", 1));
    return with_norms(inside * rate + norms * (1 - rate));
  }
  spec.fail_unknown("constraint");
}

}  // namespace trueshape::keras

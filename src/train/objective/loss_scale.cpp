#include "train/objective/loss_scale.h"

#include <algorithm>

#include "core/ops/control/state.h"
#include "train/objective/labelled_output.h"

namespace trueshape::keras {
namespace {

bool has_mixed_float16_policy(const Json& json) {
  if (json.is_array()) return std::ranges::any_of(json.as_array(), has_mixed_float16_policy);
  if (!json.is_object()) return false;
  const Json& policy = json["dtype"];
  return (policy.is_object() ? policy["config"]["name"] : policy) == Json("mixed_float16") ||
         std::ranges::any_of(json.as_object(), [](const auto& member) {
           return has_mixed_float16_policy(member.second);
         });
}

}  // namespace

LossScale::LossScale(const Optimizer& optimizer, const OptimizerState& resumed, Graph& graph)
    : scaling_(optimizer.loss_scaling()),
      may_fall_below_one_(optimizer.family() == OptimizerFamily::kKeras3) {
  if (scaling_.is_dynamic()) {
    scale_ = add_optimizer_variable(graph, resumed, std::string(kLossScaleKey), DType::kFloat32, {},
                                    scaling_.initial);
    good_steps_ =
        add_optimizer_variable(graph, resumed, std::string(kGoodStepsKey), DType::kInt64, {}, 0);
  } else if (scaling_.initial != 1) {
    scale_.old = ops::scalar(graph, DType::kFloat32, scaling_.initial);
  }
}

Value LossScale::adapt_to(const Values& gradients) const {
  if (!scaling_.is_dynamic()) return {};
  const auto is_finite = [](Value size) {
    return ops::less(size, std::numeric_limits<double>::infinity());  // false for NaN too
  };
  const Value scale = scale_.old;
  Value size = ops::scalar_like(gradients.front(), 0);
  for (const Value gradient : gradients) size = size + total(ops::abs(gradient));
  const Value counts = is_finite(size);
  const Value run = good_steps_.old + 1;
  const Value is_due = ops::greater_equal(run, static_cast<double>(scaling_.growth_steps));
  const Value grown = ops::select(ops::logical_and(is_due, is_finite(scale * 2)), scale * 2, scale);
  const Value shrunk = may_fall_below_one_ ? scale * 0.5 : ops::maximum(scale * 0.5, 1);
  ops::write_variable(scale_.id, ops::select(counts, grown, shrunk));
  ops::write_variable(good_steps_.id, ops::select(counts, ops::select(is_due, 0, run), 0));
  return counts;
}

bool computes_in_mixed_float16(const Document& document) {
  return document.generation != Generation::kTfjs && has_mixed_float16_policy(document.model);
}

// A .keras file holds the optimizer that `compile` was given, without the loss-scaling wrapper.
// Only the saved state shows that there was a wrapper.
Json with_implied_scaling(const Json& optimizer, const Document& document) {
  if (!optimizer.is_object() || scales_loss(optimizer) || document.keys != WeightKeys::kByPath) {
    return optimizer;
  }
  const auto is_inner = [](const StoredWeight& one) {
    return one.name.starts_with(kInnerStatePath);
  };
  const bool is_wrapped = document.optimizer_state.empty()
                              ? computes_in_mixed_float16(document)
                              : std::ranges::any_of(document.optimizer_state, is_inner);
  return is_wrapped ? with_loss_scaling(optimizer, document) : optimizer;
}

Json with_loss_scaling(const Json& optimizer, const Document& document) {
  if (scales_loss(optimizer)) return optimizer;
  const OptimizerFamily family = optimizer_family_of(optimizer, document.generation);
  Json wrapper =
      Json::Object{{"class_name", family == OptimizerFamily::kKeras2 ? "LossScaleOptimizerV3"
                                                                     : "LossScaleOptimizer"},
                   {"config", Json::Object{{"inner_optimizer", optimizer}}}};
  if (document.keys == WeightKeys::kByPath) {
    wrapper.member("module") = "keras.optimizers";
    wrapper.member("registered_name") = nullptr;
  }
  return wrapper;
}

}  // namespace trueshape::keras

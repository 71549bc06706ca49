// The ops with which detectors choose among their boxes.
#include <limits>

#include "core/ops/core.h"
#include "core/ops/image/suppression.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

Value float_scalar(const OpCall& call, double value) {
  return ops::scalar(call.graph(), DType::kFloat32, value);
}

// Each version of the op adds an operand to those of the one before.
ops::SuppressionLimits limits_of(const OpCall& call) {
  return {
      size_operand(call[2], "the number of boxes to keep"),
      call.input_count() > 3 ? call[3] : float_scalar(call, call.real("iou_threshold", 0.5)),
      call.input_count() > 4 ? call[4] : float_scalar(call, std::numeric_limits<float>::lowest())};
}

Values suppress(const OpCall& call) {
  const bool is_soft = call.op() == "NonMaxSuppressionV5";
  const ops::SuppressionLimits limits = limits_of(call);
  const ops::SelectedBoxes kept = ops::suppress(with_rank(call[0], 2), with_rank(call[1], 1),
                                                limits, is_soft ? call[5] : float_scalar(call, 0));
  const Dim count = kept.indices.dim(0);
  const auto padded = [&](Value x) {
    if (!call.flag("pad_to_max_output_size")) return x;
    return ops::pad(x, {0}, {limits.count - count});
  };
  Values results = {padded(kept.indices)};
  if (is_soft) results.push_back(padded(kept.scores));
  if (is_soft || call.op() == "NonMaxSuppressionV4") {
    results.push_back(ops::size_scalar(call.graph(), count));
  }
  return results;
}

Value suppress_by_overlaps(const OpCall& call) {
  return ops::suppress_by_overlaps(call[0], call[1], limits_of(call)).indices;
}

Values suppress_by_class(const OpCall& call) {
  const Value scores = with_rank(call[1], 3);
  const Dim per_class = size_operand(call[2], "the number of boxes to keep of a class");
  Dim total = size_operand(call[3], "the number of boxes to keep");
  for (const Dim& count : {per_class, total}) {
    call.graph().require_at_least(count, 1, "cannot keep {0} boxes");
  }
  if (call.flag("pad_per_class")) total = min(total, per_class * scores.dim(2));
  Values results =
      ops::suppress_by_class(with_rank(call[0], 4), scores, {per_class, call[4], call[5]}, total);
  if (call.flag("clip_boxes", true)) results[0] = ops::clip(results[0], 0, 1);
  return results;
}

}  // namespace

void add_detection_ops(OpTable& table) {
  table.add(
      "NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 "
      "NonMaxSuppressionV5",
      suppress);
  table.add("NonMaxSuppressionWithOverlaps", suppress_by_overlaps);
  table.add("CombinedNonMaxSuppression", suppress_by_class);
}

}  // namespace trueshape::tensorflow

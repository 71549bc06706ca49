#include "check/labels/batch_check.h"

#include "check/labels/check.h"
#include "check/labels/label_values.h"

namespace trueshape::train {

Report BatchCheck::check(const Task& task, const Dataset& batch, Pass pass, bool has_new_shape) {
  const std::optional<Range> range = range_with(batch);
  if (!has_new_shape && range == passed_) return {.format = task.model.format};
  Report report = train::check(task, batch, pass);
  if (range && report.verdict() == Verdict::kOk) passed_ = *range;
  return report;
}

std::optional<BatchCheck::Range> BatchCheck::range_with(const Dataset& batch) const {
  for (const Column* column : batch.columns()) {
    if (column->dtype == DType::kFloat32 && column->array.dtype() >= DType::kComplex64)
      return std::nullopt;
  }
  Range range = passed_;
  for (size_t i = 0; i < batch.labels.size(); ++i) {
    const auto values = LabelValues::of(batch.labels[i]);
    if (values.not_finite > 0) return std::nullopt;
    if (i == range.size()) range.emplace_back(values.lowest, values.highest);
    range[i] = {std::min(range[i].first, values.lowest), std::max(range[i].second, values.highest)};
  }
  return range;
}

}  // namespace trueshape::train

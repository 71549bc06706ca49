#include "train/label_layout.h"

#include <algorithm>

#include "convert/batch/batch_change.h"
#include "convert/batch/rebatch.h"
#include "convert/graph/freeze.h"
#include "core/ops/array/movement.h"

namespace trueshape::train {
namespace {

using converting::BatchLayout;
using Order = LabelLayout::Order;

// The first axis of each input that has the same size there as the first input.
std::vector<InputAxis> sample_axes_of(const Program& program) {
  std::vector<InputAxis> axes;
  for (int i = 0; i < std::ssize(program.inputs()); ++i) {
    const Value input = program.inputs()[i].value;
    if (input.is_opaque() || input.rank() == 0) continue;
    const Dim& first = axes.empty() ? input.dim(0) : program.inputs()[axes[0].input].value.dim(0);
    if (input.dim(0) == first || (!first.is_constant() && !input.dim(0).is_constant()))
      axes.push_back({i, 0});
  }
  return axes;
}

bool surely_starts_with(Value output, const Dim& batch) {
  if (output.is_opaque() || output.rank() == 0) return true;
  return output.dim(0) == batch && (batch == 1 || std::ranges::count(output.shape(), batch) == 1);
}

std::optional<LabelLayout> layout_at(const std::optional<BatchLayout>& place, Value output,
                                     const Dim& batch) {
  if (!place || *place == BatchLayout() || (place->outer > 1 && place->inner > 1) ||
      output.is_opaque())
    return std::nullopt;
  const Dim steps = floor_div(output.dim(place->axis), batch);
  return LabelLayout{place->axis,
                     place->outer > 1   ? Order::kStepsThenBatch
                     : place->inner > 1 ? Order::kBatchThenSteps
                                        : Order::kBatchAlone,
                     steps.is_constant() ? std::optional(steps.value()) : std::nullopt};
}

bool is_in_own_shape(const Extents& extents, const LabelLayout& layout, int64_t samples) {
  if (std::ssize(extents) <= layout.axis || samples < 1) return false;
  const int64_t size = extents[layout.axis];
  return layout.steps ? size == samples * *layout.steps : size > samples && size % samples == 0;
}

// Whether mark_samples_first() gave the labels this shape, [samples, 1, ...]. An output can only
// have such a shape if both readings of it are the same.
bool is_marked(const Extents& extents, const LabelLayout& layout, int64_t samples) {
  return layout.axis > 0 && std::ssize(extents) > layout.axis + 1 && extents[0] == samples &&
         extents[1] == 1;
}

std::optional<Extents> extents_with_samples_first(const Extents& extents, const LabelLayout& layout,
                                                  int64_t samples) {
  Extents arranged = extents;
  if (is_marked(extents, layout, samples)) {
    arranged.erase(arranged.begin() + 1);
  } else if (is_in_own_shape(extents, layout, samples)) {
    arranged[layout.axis] /= samples;
    if (layout.order == Order::kBatchAlone) arranged.erase(arranged.begin() + layout.axis);
    arranged.insert(arranged.begin(), samples);
  } else if (extents.empty() || extents[0] != samples) {
    return std::nullopt;
  }
  return arranged;
}

}  // namespace

LabelLayouts find_label_layouts(const checking::BoundModel& bound_model) {
  const Program& declared = bound_model.declared();
  const std::vector<Port>& outputs = declared.outputs();
  LabelLayouts layouts(outputs.size());
  const std::vector<InputAxis> axes = sample_axes_of(declared);
  if (holds_layers(bound_model.model().format) || axes.empty()) return layouts;
  const Dim& batch = declared.inputs()[axes[0].input].value.dim(0);
  if (batch == 0 || std::ranges::all_of(outputs, [&](const Port& output) {
        return surely_starts_with(output.value, batch);
      }))
    return layouts;

  const Program free = lower(bound_model.model(), converting::options_with_batch(
                                                      declared, axes, converting::kBatchSymbol));
  const int64_t old_size = batch.is_constant() ? batch.value() : 2;
  const converting::BatchSize followed(free, axes, old_size);
  std::vector<std::optional<BatchLayout>> places;
  for (const Port& output : free.outputs()) places.push_back(followed.place_in(output.value));
  // A graph built for one batch size may hold that size in constants, which hide the batch axis.
  const auto* graph = bound_model.model().as<tensorflow::Document>();
  if (graph && batch.is_constant()) {
    try {
      places = places_in_outputs(
          converting::freeze(*graph, free, converting::Consumer::kTensorFlow, false), axes,
          old_size);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the check says what is wrong with it
    }
  }
  for (size_t i = 0; i < outputs.size(); ++i)
    layouts[i] = layout_at(places[i], outputs[i].value, batch);
  return layouts;
}

Tensor with_samples_first(const Tensor& labels, const LabelLayout& layout, int64_t samples) {
  const Extents& extents = labels.extents();
  const std::optional<Extents> arranged = extents_with_samples_first(extents, layout, samples);
  if (!arranged) return {};
  if (is_marked(extents, layout, samples) || !is_in_own_shape(extents, layout, samples) ||
      labels.size() == 0)
    return labels.reshaped(*arranged);
  int64_t runs = layout.order == Order::kStepsThenBatch ? extents[layout.axis] / samples : 1;
  for (int axis = 0; axis < layout.axis; ++axis) runs *= extents[axis];
  if (runs == 1) return labels.reshaped(*arranged);

  Extents order;
  for (int64_t sample = 0; sample < samples; ++sample) {
    for (int64_t run = 0; run < runs; ++run) order.push_back((run * samples) + sample);
  }
  const Tensor rows = labels.reshaped({runs * samples, labels.size() / (runs * samples)});
  return converting::pick_samples(rows, {}, order).reshaped(*arranged);
}

Tensor mark_samples_first(const Tensor& labels, const LabelLayout& layout) {
  Extents extents = labels.extents();
  if (layout.axis > 0 && labels.rank() > layout.axis) extents.insert(extents.begin() + 1, 1);
  return labels.reshaped(std::move(extents));
}

Value in_order_of(Value output, Value labels, const LabelLayout& layout) {
  const int axis = layout.axis;
  if (output.is_opaque() || labels.is_opaque() || output.rank() <= axis) return labels;
  Shape leading(output.shape().begin(), output.shape().begin() + axis);
  leading.insert(leading.begin(), labels.dim(0));
  if (layout.order != Order::kBatchAlone)
    leading.push_back(floor_div(output.dim(axis), labels.dim(0)));
  if (labels.rank() == 1) {
    Shape column(leading.size(), 1);
    column[0] = labels.dim(0);
    labels = ops::broadcast_to(ops::reshape(labels, column), leading);
  }
  // Any other shape is passed on unchanged, for the loss to refuse.
  if (labels.rank() < std::ssize(leading) ||
      !std::ranges::equal(leading, std::span(labels.shape()).first(leading.size())))
    return labels;
  const Value moved =
      ops::move_axis(labels, 0, layout.order == Order::kStepsThenBatch ? axis + 1 : axis);
  if (layout.order == Order::kBatchAlone) return moved;
  Shape shape = moved.shape();
  shape[axis] = shape[axis] * shape[axis + 1];
  shape.erase(shape.begin() + axis + 1);
  return ops::reshape(moved, std::move(shape));
}

}  // namespace trueshape::train

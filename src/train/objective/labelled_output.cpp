#include "train/objective/labelled_output.h"

namespace trueshape::keras {
namespace {

using namespace ops;

struct CustomGradient final : Op {
  std::string_view name() const override { return "CustomGradient"; }
  Types infer(Graph&, Inputs in) const override { return {in[0].type()}; }
  void evaluate(Evaluation&) const override {}
  Values gradient(Node& node, Inputs output_gradients) const override {
    return {Value(), output_gradients[0] * node.inputs[2], Value()};
  }
  Storage storage() const override { return Storage::kView; }
};

// `longer` has one axis more than `shorter`.
void equalize_ranks(Value& longer, Value& shorter) {
  if (longer.dim(-1) != 1) return;
  if (shorter.rank() == 1) {
    shorter = expand_dims(shorter, -1);
  } else {
    longer = squeeze(longer, {-1});
  }
}

bool may_be_equal(const Dim& a, const Dim& b) {
  return decide({a, Condition::Relation::kEqual, b}) != false;
}

[[noreturn]] void fail_labels(Value labels, const Shape& wanted) {
  fail(Code::kLabelShape, "it needs labels {}, but is given {}", wanted, labels.shape());
}

}  // namespace

LabelledOutput match_ranks(LabelledOutput pair) {
  Value& labels = pair.labels;
  Value& predictions = pair.predictions;
  if (pair.release.has(trait::kReshapesLabels) && labels.rank() == 1 && predictions.rank() == 2) {
    labels = expand_dims(labels, -1);
  }
  if (labels.rank() == predictions.rank() + 1) equalize_ranks(labels, predictions);
  if (predictions.rank() == labels.rank() + 1) equalize_ranks(predictions, labels);
  return pair;
}

std::string_view kind_of_classifier(const LabelledOutput& pair) {
  if (pair.predictions.rank() < 2 || pair.predictions.dim(-1) == 1) return "binary_";
  const bool is_sparse = pair.labels.rank() < pair.predictions.rank() || pair.labels.dim(-1) == 1;
  return is_sparse ? "sparse_categorical_" : "categorical_";
}

void require_label_shape(Value labels, const Shape& shape) {
  if (!std::ranges::equal(labels.shape(), shape, may_be_equal)) fail_labels(labels, shape);
  require_same_shape(labels.graph(), labels.shape(), shape);
}

void require_broadcast(const LabelledOutput& pair) {
  const Shape& given = pair.labels.shape();
  const Shape& wanted = pair.predictions.shape();
  bool stretches = given.size() != wanted.size();
  for (auto a = given.rbegin(), b = wanted.rbegin(); a != given.rend() && b != wanted.rend();
       ++a, ++b) {
    if (decide({*a, Condition::Relation::kBroadcast, *b}) == false)
      fail_labels(pair.labels, wanted);
    stretches |= !may_be_equal(*a, *b) || (*a == 1) != (*b == 1);
  }
  if (!stretches) return;
  Graph& graph = pair.labels.graph();
  graph.note({.code = Code::kLossBroadcast,
              .severity = Severity::kWarning,
              .message = fmt::format("labels {} and predictions {} are broadcast to {}", given,
                                     wanted, broadcast_shapes(graph, given, wanted))});
}

Value class_numbers(const LabelledOutput& pair, int64_t axis) {
  Value labels = pair.labels;
  Shape shape = pair.predictions.shape();
  shape.erase(shape.begin() + pair.predictions.resolve_axis(axis));
  if (labels.rank() == pair.predictions.rank() && labels.dim(axis) == 1) {
    labels = squeeze(labels, {axis});
  }
  // Keras 2 reshapes labels of the wrong rank, as long as they have the right number of elements.
  if (pair.release.has(trait::kReshapesLabels) && labels.rank() != std::ssize(shape) &&
      product(labels.shape()) == product(shape)) {
    labels = reshape(labels, shape);
  }
  require_label_shape(labels, shape);
  return cast(cast(labels, DType::kInt32), labels.dtype());
}

Value one_hot(Value numbers, const Dim& count) {
  const Value classes = iota(numbers.graph(), count, numbers.dtype());
  return cast(equal(expand_dims(numbers, -1), classes), numbers.dtype());
}

Value weigh(Value values, Value weights) {
  if (!values || !weights) return values ? values : weights;
  if (weights.rank() == values.rank() + 1 && weights.dim(-1) == 1) weights = squeeze(weights, {-1});
  while (weights.rank() < values.rank()) weights = expand_dims(weights, -1);
  while (values.rank() < weights.rank()) values = expand_dims(values, -1);
  return values * cast(weights, values.dtype());
}

Value both_masks(Value first, Value second, DType dtype) {
  return weigh(first ? cast(first, dtype) : first, second ? cast(second, dtype) : second);
}

Value total(Value x) { return sum(x, all_axes(x)); }

Value element_count(Value x) { return size_scalar(x.graph(), product(x.shape()), x.dtype()); }

Value divide_or_zero(Value dividend, Value divisor) {
  const Value is_zero = equal(divisor, 0);
  return select(is_zero, 0, dividend / select(is_zero, 1, divisor));
}

Value with_custom_gradient(Value value, Value x, Value slope) {
  return x.graph().add(CustomGradient(), {value, x, slope}).output();
}

}  // namespace trueshape::keras

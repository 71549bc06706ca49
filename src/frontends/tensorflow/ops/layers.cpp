// What networks put around their convolutions: biases, activations, normalisation and losses.
#include "core/ops/core.h"
#include "core/ops/math/activation.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"
#include "frontends/tensorflow/ops/windows.h"

namespace trueshape::tensorflow {
namespace {

Value add_bias(const OpCall& call) {
  const Value x = call[0];
  const Value bias = call[1];
  require_min_rank(x, 2, "the input");
  require_rank(bias, 1, "the bias");
  const DataFormat format(call);
  call.graph().require_equal(x.dim(format.channel_axis()), bias.dim(0),
                             "it is given {0} channels but has a bias for {1}");
  return ops::reshape(format.from_core(format.to_core(x) + bias), x.shape());
}

Value logits_of(const OpCall& call) {
  require_min_rank(call[0], 1, "the logits");
  return call[0];
}

Values cross_entropy(const OpCall& call) {
  const Shape shape = broadcast_shapes(call.graph(), call[0].shape(), call[1].shape());
  const Value logits = ops::broadcast_to(call[0], shape);
  require_rank(logits, 2, "the logits");
  const Value loss = ops::sum(call[1] * -ops::log_softmax(logits), {1});
  return {loss, ops::softmax(logits) - call[1]};
}

Values sparse_cross_entropy(const OpCall& call) {
  const Value logits = call[0];
  const Value labels = call[1];
  require_rank(logits, 2, "the logits");
  require_rank(labels, 1, "the labels");
  call.graph().require_at_least(logits.dim(1), 1, "there must be at least one class");
  const Value loss = -ops::gather(ops::log_softmax(logits), labels, 1, 1);
  const Value classes = ops::iota(call.graph(), logits.dim(1), labels.dtype());
  const Value one_hot = ops::cast(ops::equal(ops::expand_dims(labels, 1), classes), logits.dtype());
  return {loss, ops::softmax(logits) - one_hot};
}

// The operands are x, scale, offset, mean and variance. In training the last two may be empty.
Values batch_norm(const OpCall& call) {
  Graph& graph = call.graph();
  const DataFormat format(call);
  const bool is_training = call.flag("is_training", true);
  const double weight_of_batch = call.real("exponential_avg_factor", 1);
  const double epsilon = call.real("epsilon", 1e-4);
  const int rank = call.text("data_format", "").size() == 5 ? 5 : 4;
  const Value x = format.to_core(with_rank(call[0], rank));
  const bool uses_statistics = !is_training || weight_of_batch != 1;
  for (int i = 1; i < 5; ++i) {
    require_rank(call[i], 1, "each weight");
    if (i >= 3 && !uses_statistics) continue;
    graph.require_equal(x.dim(-1), call[i].dim(0),
                        "it is given {0} channels but has weights for {1}");
  }
  const Value unused = ops::zero(graph, call[1].dtype());
  if (!is_training) {
    const Value y = ops::batch_norm(x, call[3], call[4], call[1], call[2], epsilon);
    return {format.from_core(y), call[3], call[4], call[3], call[4], unused};
  }

  const ops::Normalized batch =
      ops::normalize(ops::cast(x, call[1].dtype()), ops::axis_range(0, rank - 1), epsilon);
  const Value y = ops::cast(batch.value * call[1] + call[2], x.dtype());
  const Value mean = ops::reshape(batch.mean, {x.dim(-1)});
  const Value variance = ops::reshape(batch.variance, {x.dim(-1)});
  const Value count =
      ops::cast(ops::size_scalar(graph, product(part_of(x.shape(), 0, rank - 1)), DType::kInt64),
                variance.dtype());
  const Value unbiased = variance * (count / ops::maximum(count - 1, 1));
  const auto moving = [&](Value old, Value now) {
    return uses_statistics ? old * (1 - weight_of_batch) + now * weight_of_batch : now;
  };
  return {format.from_core(y),
          moving(call[3], mean),
          moving(call[4], unbiased),
          mean,
          variance,
          unused};
}

// TensorFlow's oldest batch norm op. The operands are x, mean, variance, offset and scale.
Value global_batch_norm(const OpCall& call) {
  const Value x = with_rank(call[0], 4);
  for (int i = 1; i < 5; ++i) require_same_shape(call.graph(), call[i].shape(), {x.dim(3)});
  const Value scale = call.flag("scale_after_normalization") ? call[4] : Value();
  return ops::batch_norm(x, call[1], call[2], scale, call[3], call.real("variance_epsilon"));
}

}  // namespace

void add_layer_ops(OpTable& table) {
  table.add("BiasAdd BiasAddV1", add_bias);
  table.add("LeakyRelu",
            [](const OpCall& call) { return ops::leaky_relu(call[0], call.real("alpha", 0.2F)); });
  table.add("Selu", [](const OpCall& call) { return ops::selu(call[0]); });
  table.add("Softsign", [](const OpCall& call) { return ops::softsign(call[0]); });
  table.add("Softmax", [](const OpCall& call) { return ops::softmax(logits_of(call)); });
  table.add("LogSoftmax", [](const OpCall& call) { return ops::log_softmax(logits_of(call)); });
  table.add("SoftmaxCrossEntropyWithLogits", cross_entropy);
  table.add("SparseSoftmaxCrossEntropyWithLogits", sparse_cross_entropy);
  table.add("BatchNormWithGlobalNormalization", global_batch_norm);
  table.add("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", batch_norm);
}

}  // namespace trueshape::tensorflow

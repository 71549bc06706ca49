// The functions of `keras.backend`, which have their own parameters, defaults and safeguards.
#include "frontends/keras/lambda/formulas.h"
#include "frontends/keras/lambda/operators.h"
#include "frontends/keras/layers/common.h"

namespace trueshape::keras::lambda {
namespace {

constexpr std::string_view kReductionParameters = "x axis=null keepdims=false";

// A reduction that first casts booleans to floats, or everything to booleans.
Formula::Body casting_reduction(std::string_view name, DType dtype) {
  return [=](Tracer& tracer, const Objects& a) {
    const bool casts = dtype == DType::kBool || a[0].as_tensor().dtype() == DType::kBool;
    return tracer.tf(name, {casts ? tracer.cast(a[0], dtype) : a[0], a[1], a[2]});
  };
}

// Either bound may be None, and the lower one wins if they are numbers that cross.
Object backend_clip(Tracer& tracer, const Objects& a) {
  const auto& [x, low, high] = std::tie(a[0], a[1], a[2]);
  if (low.is_none()) return high.is_none() ? x : tracer.tf("minimum", {x, high});
  if (high.is_none()) return tracer.tf("maximum", {x, low});
  const bool crosses = low.is_number() && high.is_number() && high.as_number() < low.as_number();
  return tracer.tf("clip_by_value", {x, low, crosses ? low : high});
}

Object backend_relu(Tracer& tracer, const Objects& a) {
  const auto& [x, slope, limit, threshold] = std::tie(a[0], a[1], a[2], a[3]);
  if (threshold.as_number() != 0 || (slope.as_number() != 0 && !limit.is_none()))
    refuse("calls `relu` with a threshold, or with both a slope and a limit");
  if (slope.as_number() != 0) return tracer.tf("leaky_relu", {x, slope});
  if (limit.is_none()) return tracer.tf("relu", {x});
  if (limit.as_number() == 6) return tracer.tf("relu6", {x});
  return tracer.tf("clip_by_value", {tracer.tf("relu", {x}), integer(0), limit});
}

Object backend_elu(Tracer& tracer, const Objects& a) {
  Object y = tracer.tf("elu", {a[0]});
  if (a[1].as_number() == 1) return y;
  const Object is_positive = tracer.tf("greater", {a[0], integer(0)});
  return tracer.tf("where", {is_positive, y, tracer.tf("multiply", {y, a[1]})});
}

Object backend_hard_sigmoid(Tracer& tracer, const Objects& a) {
  const Object line = tracer.tf("add", {tracer.tf("multiply", {a[0], real(0.2)}), real(0.5)});
  return tracer.tf("clip_by_value", {line, real(0), real(1)});
}

Object backend_dot(Tracer& tracer, const Objects& a) {
  const int left = a[0].as_tensor().rank();
  const int right = a[1].as_tensor().rank();
  if (left < 2 || right < 2) refuse("calls `K.dot` on a vector");
  if (right == 2) return tracer.tf("matmul", a);
  const Object axes = sequence({sequence({integer(left - 1)}), sequence({integer(right - 2)})});
  return tracer.tf("tensordot", {a[0], a[1], axes});
}

// Above rank 3, the result depends on the release.
Object backend_batch_dot(Tracer& tracer, const Objects& a) {
  const int ranks[] = {a[0].as_tensor().rank(), a[1].as_tensor().rank()};
  const Objects axes = a[2].is_none()       ? Objects{integer(-1), integer(1)}
                       : a[2].is_sequence() ? a[2].items
                                            : Objects{a[2], a[2]};
  if (axes.size() != 2) refuse("gives `K.batch_dot` axes that are not a pair");
  // Makes a batch of matrices, whose axis `wanted` is the one to contract.
  const auto matrices = [&](size_t side, int wanted) {
    const int axis = a[side].tensor.resolve_axis(axes[side].as_integer());
    if (ranks[side] > 3 || axis == 0)
      refuse("calls `K.batch_dot` on more than a batch of matrices");
    if (ranks[side] == 2) return tracer.tf("expand_dims", {a[side], integer(3 - wanted)});
    if (axis == wanted) return a[side];
    return tracer.tf("transpose", {a[side], sequence({integer(0), integer(2), integer(1)})});
  };
  Object product = tracer.tf("matmul", {matrices(0, 2), matrices(1, 1)});
  if (ranks[0] == 3 && ranks[1] == 3) return product;
  return tracer.tf("squeeze", {product, sequence({integer(ranks[0] == 2 ? 1 : 2)})});
}

Object backend_switch(Tracer& tracer, const Objects& a) {
  const int rank = a[0].as_tensor().rank();
  if (a[1].as_tensor().rank() != rank || a[2].as_tensor().rank() != rank)
    refuse("calls `K.switch` on tensors of different ranks");
  return tracer.tf("where", {tracer.cast(a[0], DType::kBool), a[1], a[2]});
}

Object backend_batch_flatten(Tracer& tracer, const Objects& a) {
  Object features = integer(1);
  const Object sizes = sizes_of(tracer, a[0]);
  for (size_t axis = 1; axis < sizes.items.size(); ++axis)
    features = binary(tracer, "*", features, sizes.items[axis]);
  return tracer.tf("reshape", {a[0], sequence({integer(-1), features})});
}

Object backend_repeat(Tracer& tracer, const Objects& a) {
  return tracer.tf("tile", {tracer.tf("expand_dims", {a[0], integer(1)}),
                            sequence({integer(1), a[1], integer(1)})});
}

Object backend_resize(Tracer& tracer, const Objects& a) {
  if (a[3] != text("channels_last")) refuse("resizes images whose channels are not last");
  if (a[4] == text("nearest")) {
    return tracer.tf("repeat", {tracer.tf("repeat", {a[0], integer(a[1].as_integer()), integer(1)}),
                                integer(a[2].as_integer()), integer(2)});
  }
  tracer.require_tensorflow2("`K.resize_images` with interpolation");
  const Object sizes = sizes_of(tracer, a[0]);
  const auto scaled = [&](int axis) {
    return binary(tracer, "*", subscript(tracer, sizes, integer(axis)), a[axis]);
  };
  return tracer.tf("image.resize", {a[0], sequence({scaled(1), scaled(2)}), a[4]});
}

Object as_sequence(const Object& items) { return items.is_sequence() ? items : sequence({items}); }

void add_renamed_backend_functions(FormulaTable& table) {
  table.forward(
      "K.abs:abs K.cos:cos K.exp:exp K.log:log K.round:round K.shape:shape K.sigmoid:sigmoid "
      "K.sign:sign K.sin:sin K.softplus:softplus K.softsign:softsign K.square:square K.tanh:tanh "
      "K.transpose:transpose",
      "x");
  table.forward(
      "K.equal:equal K.greater:greater K.greater_equal:greater_equal K.less:less "
      "K.less_equal:less_equal K.maximum:maximum K.minimum:minimum K.not_equal:not_equal",
      "x y");
  table.forward(
      "K.logsumexp:reduce_logsumexp K.max:reduce_max K.min:reduce_min K.prod:reduce_prod "
      "K.sum:reduce_sum",
      kReductionParameters);
  table.forward(
      "K.argmax:argmax K.argmin:argmin K.expand_dims:expand_dims K.softmax:softmax "
      "activations.softmax:softmax",
      "x axis=-1");
  table.forward("K.cumprod:cumprod K.cumsum:cumsum K.stack:stack", "x axis=0");
  table.forward("K.concatenate:concat", "tensors axis=-1");
  table.forward("K.dropout:dropout", "x level noise_shape=null seed=null");
  table.forward("K.gather:gather", "reference indices");
  table.forward("K.one_hot:one_hot", "indices num_classes");
  table.forward("K.ones_like:ones_like K.zeros_like:zeros_like", "x dtype=null");
  table.forward("K.permute_dimensions:transpose", "x pattern");
  table.forward("K.pow:pow", "x a");
  table.forward("K.repeat_elements:repeat", "x rep axis");
  table.forward("K.reshape:reshape", "x shape");
  table.forward("K.arange:range", "start stop=null step=1 dtype=\"int32\"");
  table.forward("K.random_normal:random.normal", "shape mean=0.0 stddev=1.0 dtype=null seed=null");
  table.forward("K.random_uniform:random.uniform",
                "shape minval=0.0 maxval=1.0 dtype=null seed=null");
}

}  // namespace

void add_backend_formulas(FormulaTable& table) {
  using A = const Objects&;
  add_renamed_backend_functions(table);
  table.add("K.epsilon keras.config.epsilon", "", [](Tracer&, A) { return real(kEpsilon); });
  table.add("K.floatx keras.config.floatx", "", [](Tracer&, A) { return text("float32"); });
  table.add("K.dtype", "x", [](Tracer&, A a) { return text(name_of(a[0].as_tensor().dtype())); });
  table.add("K.constant", "value dtype=null", [](Tracer& t, A a) {
    return t.cast(as_list(a[0]), a[1].is_none() ? DType::kFloat32 : dtype_named(a[1]));
  });
  table.add("K.stop_gradient", "variables",
            [](Tracer& t, A a) { return t.tf("stop_gradient", {tensor(a[0].as_tensor())}); });

  table.add("K.all", kReductionParameters, casting_reduction("reduce_all", DType::kBool));
  table.add("K.any", kReductionParameters, casting_reduction("reduce_any", DType::kBool));
  table.add("K.mean", kReductionParameters, casting_reduction("reduce_mean", DType::kFloat32));
  table.add("K.std", kReductionParameters, casting_reduction("reduce_std", DType::kFloat32));
  table.add("K.var", kReductionParameters, casting_reduction("reduce_variance", DType::kFloat32));

  table.add("K.sqrt", "x",
            [](Tracer& t, A a) { return t.tf("sqrt", {t.tf("maximum", {a[0], real(0)})}); });
  table.add("K.clip", "x min_value max_value", backend_clip);
  table.add("K.relu activations.relu", "x alpha|negative_slope=0 max_value=null threshold=0",
            backend_relu);
  table.add("K.elu activations.elu", "x alpha=1", backend_elu);
  table.add("K.hard_sigmoid", "x", backend_hard_sigmoid);
  table.add("K.dot", "x y", backend_dot);
  table.add("K.batch_dot", "x y axes=null", backend_batch_dot);
  table.add("K.switch", "condition then_expression else_expression", backend_switch);

  table.add("K.flatten", "x",
            [](Tracer& t, A a) { return t.tf("reshape", {a[0], sequence({integer(-1)})}); });
  table.add("K.batch_flatten", "x", backend_batch_flatten);
  table.add("K.squeeze", "x axis",
            [](Tracer& t, A a) { return t.tf("squeeze", {a[0], sequence({a[1]})}); });
  table.add("K.reverse", "x axes",
            [](Tracer& t, A a) { return t.tf("reverse", {a[0], as_sequence(a[1])}); });
  table.add("K.tile", "x n", [](Tracer& t, A a) {
    return t.tf("tile", {a[0], a[1].is_tensor() ? a[1] : as_sequence(a[1])});
  });
  table.add("K.repeat", "x n", backend_repeat);
  table.add("K.resize_images", "x height_factor width_factor data_format interpolation=\"nearest\"",
            backend_resize);
}

}  // namespace trueshape::keras::lambda

// Functions of TensorFlow and keras.ops that need a check first, or that only one library has.
#include <cctype>

#include "frontends/keras/lambda/formulas.h"
#include "frontends/keras/lambda/operators.h"

namespace trueshape::keras::lambda {
namespace {

Object converted(Tracer& tracer, const Objects& a) {
  if (a[1].is_none()) return a[0].is_tensor() ? a[0] : tracer.tf("convert_to_tensor", {a[0]});
  return tracer.cast(as_list(a[0]), dtype_named(a[1]));
}

Object l2_normalized(Tracer& tracer, const Objects& a) {
  const Object squares =
      tracer.tf("reduce_sum", {tracer.tf("square", {a[0]}), a[1], boolean(true)});
  return tracer.tf("multiply", {a[0], tracer.tf("rsqrt", {tracer.tf("maximum", {squares, a[2]})})});
}

// The arguments are the tensor, the order, the axis and `keepdims`. With several axes, most orders
// mean a norm of matrices.
Object vector_norm(Tracer& tracer, const Objects& a) {
  const bool is_default = a[1].is_none() || a[1] == text("euclidean");
  const bool is_vector = a[2].is(Kind::kInteger) && a[1].is_number();
  if (is_vector && a[1].as_number() == 1)
    return tracer.tf("reduce_sum", {tracer.tf("abs", {a[0]}), a[2], a[3]});
  if (!is_default && (!is_vector || a[1].as_number() != 2))
    refuse("takes a norm of an order that is not supported");
  return tracer.tf("sqrt", {tracer.tf("reduce_sum", {tracer.tf("square", {a[0]}), a[2], a[3]})});
}

// TensorFlow 1 applies a vector of conditions to the rows, and TensorFlow 2 to the columns.
Object chosen(Tracer& tracer, const Objects& a) {
  if (a[0].is_tensor() && a[1].is_tensor() && a[0].tensor.rank() == 1 && a[1].tensor.rank() > 1)
    tracer.require_tensorflow2("`tf.where` with a vector of conditions");
  return tracer.tf("where", a);
}

Object resized_images(Tracer& tracer, const Objects& a) {
  tracer.require_tensorflow2("`tf.image.resize`");
  return tracer.tf("image.resize", a);
}

// In TensorFlow 1, the second argument is the share to keep.
Object dropped_at_rate(Tracer& tracer, const Objects& a) {
  tracer.require_tensorflow2("`tf.nn.dropout`");
  return tracer.tf("dropout", a);
}

// keras.ops.matmul cannot transpose, so that is a step of its own.
Object matrix_product(Tracer& tracer, const Objects& a) {
  const auto turned = [&](const Object& x, const Object& flag) {
    if (flag.as_number() == 0) return x;
    Objects order;
    for (int axis = 0; axis < x.as_tensor().rank(); ++axis) order.push_back(integer(axis));
    if (order.size() < 2) refuse("transposes a tensor that is not a matrix");
    std::swap(order.back(), order[order.size() - 2]);
    return tracer.tf("transpose", {x, sequence(std::move(order))});
  };
  return tracer.tf("matmul", {turned(a[0], a[2]), turned(a[1], a[3])});
}

// TensorFlow takes the mode in either case, and keras.ops only in lower case.
Object padded_tensor(Tracer& tracer, const Objects& a) {
  Objects arguments = a;
  for (char& letter : arguments[2].text)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (arguments[3].is_number() && arguments[3].as_number() == 0) arguments[3] = {};
  return tracer.tf("pad", std::move(arguments));
}

Formula::Body position_of_extreme(std::string_view name) {
  return [name](Tracer& tracer, const Objects& a) {
    return tracer.cast(tracer.tf(name, {a[0], a[1]}), dtype_named(a[2]));
  };
}

Object sum_of_list(Tracer& tracer, const Objects& a) {
  if (!a[0].is_sequence() || a[0].items.empty()) refuse("adds up {}", describe(a[0]));
  Object total = a[0].items.front();
  for (const Object& item : std::span(a[0].items).subspan(1))
    total = tracer.tf("add", {total, item});
  return total;
}

Object largest_entries(Tracer& tracer, const Objects& a) {
  Object pair = sequence(tracer.tf("top_k", a).items, Kind::kTuple);
  pair.keys = {"values", "indices"};
  return pair;
}

// TensorFlow's list has the sizes of the parts, and that of keras.ops has their positions. Slices
// mean the same in both.
Object split_by_sizes(Tracer& tracer, const Objects& a) {
  if (!a[1].is_sequence()) return tracer.tf("split", {a[0], integer(a[1].as_integer()), a[2]});
  const Object parts = tracer.tf("split", a);
  const int axis = a[0].as_tensor().resolve_axis(a[2].as_integer());
  Objects key(axis + 1, sequence(Objects(3), Kind::kSlice));
  Objects slices;
  int64_t start = 0;
  for (const Object& part : parts.items) {
    const Dim size = part.tensor.dim(axis);
    if (!size.is_constant()) return sequence(parts.items);
    key.back().items = {integer(start), integer(start + size.value()), {}};
    start += size.value();
    slices.push_back(subscript(tracer, a[0], sequence(key, Kind::kTuple)));
  }
  return sequence(std::move(slices));
}

}  // namespace

void add_tensor_formulas(FormulaTable& table) {
  using A = const Objects&;
  table.add("tf.cast ops.cast K.cast", "x dtype",
            [](Tracer& t, A a) { return t.cast(as_list(a[0]), dtype_named(a[1])); });
  table.add("tf.to_float K.cast_to_floatx", "x",
            [](Tracer& t, A a) { return t.cast(a[0], DType::kFloat32); });
  table.add("tf.constant tf.convert_to_tensor ops.array ops.convert_to_tensor",
            "value|x dtype=null", converted);
  table.add("tf.identity K.identity", "input|x",
            [](Tracer&, A a) { return tensor(a[0].as_tensor()); });
  table.add("ops.shape K.int_shape", "x", [](Tracer& t, A a) { return sizes_of(t, a[0]); });
  table.add("ops.ndim K.ndim", "x", [](Tracer&, A a) { return integer(a[0].as_tensor().rank()); });

  table.add("tf.squared_difference", "x y",
            [](Tracer& t, A a) { return t.tf("square", {t.tf("subtract", a)}); });
  table.add("tf.floordiv", "x y", [](Tracer& t, A a) {
    return a[0].is_tensor() || a[1].is_tensor() ? binary(t, "//", a[0], a[1]) : t.tf("floordiv", a);
  });
  constexpr std::string_view kSearchParameters = "input axis|dimension=0 output_type=\"int64\"";
  table.add("tf.argmax", kSearchParameters, position_of_extreme("argmax"));
  table.add("tf.argmin", kSearchParameters, position_of_extreme("argmin"));
  table.add("tf.add_n", "inputs", sum_of_list);
  table.add("tf.l2_normalize", "x axis|dim=null epsilon=1e-12", l2_normalized);
  table.add("K.l2_normalize", "x axis=null",
            [](Tracer& t, A a) { return l2_normalized(t, {a[0], a[1], real(1e-12)}); });
  table.add("tf.norm ops.norm", "tensor|x ord=null axis=null keepdims|keep_dims=false",
            vector_norm);
  table.add("tf.matmul", "a b transpose_a=false transpose_b=false", matrix_product);
  table.add("tf.pad", "tensor paddings mode=\"constant\" constant_values=0", padded_tensor);
  table.add("tf.where", "condition x y", chosen);
  table.add("tf.image.resize", "images size method=\"bilinear\"", resized_images);
  table.add("tf.dropout", "x rate noise_shape=null seed=null", dropped_at_rate);
  table.add("tf.top_k", "input k=1 sorted=true", largest_entries);
  table.add("tf.split", "value num_or_size_splits axis=0", split_by_sizes);
  table.add("tf.einsum ops.einsum", "equation +operands",
            [](Tracer& t, A a) { return t.apply(*find_signature("ops.einsum"), a); });
  table.forward("ops.arange:range", "start stop=null step=1 dtype=null");
  // Given a seed, these would draw the same numbers in every call.
  table.forward("keras.random.normal:random.normal", "shape mean=0.0 stddev=1.0 dtype=null");
  table.forward("keras.random.uniform:random.uniform", "shape minval=0.0 maxval=1.0 dtype=null");
}

}  // namespace trueshape::keras::lambda

// Functions that make, reshape, join and split tensors.
#include <algorithm>
#include <cctype>

#include "core/ops/array/sets.h"
#include "core/ops/math/cumulative.h"
#include "frontends/keras/functions/function_table.h"
#include "frontends/keras/layers/common.h"
#include "frontends/tensorflow/op_table.h"

namespace trueshape::keras {
namespace {

using namespace ops;

Value with_shape(const FunctionCall& call) {
  const Value sizes = call["shape"];
  return call.op("Reshape", {call["x"], sizes.rank() == 0 ? expand_dims(sizes, 0) : sizes});
}

Value with_new_axes(const FunctionCall& call) {
  Value x = call["x"];
  const Axes given = call.config.integers("axis");
  Axes axes = resolve_axes(given, x.rank() + static_cast<int>(given.size()));
  std::ranges::sort(axes);
  for (const int64_t axis : axes) x = expand_dims(x, axis);
  return x;
}

Value squeezed(const FunctionCall& call) {
  const Axes axes = call.has("axis") ? call.config.integers("axis") : Axes();
  return call.op("Squeeze", {call["x"]}, {{"squeeze_dims", axes}});
}

Value transposed(const FunctionCall& call) {
  const Value x = call["x"];
  Axes order = call.axes(x);
  if (!call.has("axis")) std::ranges::reverse(order);
  return transpose(x, resolve_axes(order, x.rank()));
}

Value swap_axes(Value x, int64_t a, int64_t b) {
  Axes order = all_axes(x);
  std::swap(order[x.resolve_axis(a)], order[x.resolve_axis(b)]);
  return transpose(x, order);
}

Value with_moved_axes(const FunctionCall& call) {
  const Value x = call["x"];
  const Axes from = resolve_axes(call.config.integers("source"), x.rank());
  const Axes to = resolve_axes(call.config.integers("destination"), x.rank());
  if (from.size() != to.size()) call.config.reject("destination");
  Axes order = other_axes(x, from);
  for (int64_t place = 0; place < x.rank(); ++place) {
    const auto found = std::ranges::find(to, place);
    if (found != to.end()) order.insert(order.begin() + place, from[found - to.begin()]);
  }
  return transpose(x, order);
}

Value flipped(const FunctionCall& call) {
  Value x = call["x"];
  for (const int64_t axis : call.axes(x)) x = reverse(x, axis);
  return x;
}

Value quarter_turned(const FunctionCall& call) {
  Value x = call["x"];
  const Axes axes = call.config.integers("axes");
  if (axes.size() != 2) call.config.reject("axes");
  for (int64_t turns = floor_mod(call.config.integer("k", 1), 4).value(); turns > 0; --turns) {
    x = swap_axes(reverse(x, axes[1]), axes[0], axes[1]);
  }
  return x;
}

Value rolled(const FunctionCall& call) {
  const Value x = call["x"];
  const Value shift = call["shift"];
  if (!call.has("axis")) {
    return reshape(call.op("Roll", {reshape(x, {-1}), shift, zeros_like(shift)}), x.shape());
  }
  const Value axes = call["axis"];
  return call.op("Roll", {x, broadcast_to(shift, axes.shape()), axes});
}

// If the rank and the number of counts differ, Keras 3 pads the shorter with leading 1s, as NumPy
// does.
Value tiled(const FunctionCall& call) {
  Value x = call["x"];
  Shape counts = call.integers("multiples");
  while (call.is_keras_op() && std::ssize(counts) < x.rank()) counts.insert(counts.begin(), 1);
  while (call.is_keras_op() && std::ssize(counts) > x.rank()) x = expand_dims(x, 0);
  return call.op("Tile", {x, sizes(call.graph(), counts)});
}

Value repeated(const FunctionCall& call) {
  const Value x = call.has("axis") ? call["x"] : reshape(call["x"], {-1});
  const int axis = x.resolve_axis(call.config.integer("axis", 0));
  const Value counts = call.tensor("repeats", DType::kInt32);
  if (product(counts.shape()) == 1) return repeat_elements(x, axis, read_sizes(counts).at(0));
  const Value places = iota(call.graph(), read_sizes(sum(counts, {0})).at(0));
  const Value sources =
      search_sorted(expand_dims(cumsum(counts, 0), 0), expand_dims(places, 0), true);
  return gather(x, squeeze(sources, {0}), axis);
}

Value padded(const FunctionCall& call) {
  const Value x = call["x"];
  const Value margins = broadcast_to(call["paddings"], {x.rank(), 2});
  const Value filler = call.tensor("constant_values", x.dtype(), 0);
  std::string mode = call.config.text("mode", "CONSTANT");
  for (char& letter : mode) letter = static_cast<char>(std::toupper(letter));
  if (mode == "CONSTANT") return call.op("PadV2", {x, margins, filler});
  return call.op("MirrorPad", {x, margins}, {{"mode", mode}});
}

Value appended(const FunctionCall& call) {
  const Values parts = call.together({"x1", "x2"});
  if (call.has("axis")) return concat(parts, call.config.integer("axis"));
  return concat({reshape(parts[0], {-1}), reshape(parts[1], {-1})}, 0);
}

Value side_by_side(const FunctionCall& call) {
  const Values parts = call.list("x");
  return concat(parts, parts.at(0).rank() == 1 ? 0 : 1);
}

Value on_top_of_each_other(const FunctionCall& call) {
  const Values parts = call.list("x");
  return parts.at(0).rank() == 1 ? stack(parts, 0) : concat(parts, 0);
}

// A list means the sizes of the parts in TensorFlow, but the split positions in NumPy and Keras 3.
Result parts_of(const FunctionCall& call) {
  const Value x = call["x"];
  const int64_t axis = call.config.integer("axis", 0);
  if (call.config["parts"].is_integer()) {
    return list_of(split_evenly(x, axis, call.config.size("parts")));
  }
  const Shape numbers = call.integers("parts");
  if (!call.is_keras_op()) {
    const Values inputs = {x, call["parts"], size_scalar(call.graph(), axis)};
    return list_of(tensorflow::expand_op(call.graph(), "SplitV", inputs,
                                         {{"num_split", std::ssize(numbers)}}));
  }
  Values parts;
  Range range;
  for (const Dim& end : numbers) {
    parts.push_back(slice(x, axis, {range.begin, end}));
    range.begin = end;
  }
  parts.push_back(slice(x, axis, range));
  return list_of(parts);
}

Result unstacked(const FunctionCall& call) {
  const Value x = call["x"];
  const int64_t axis = call.config.integer("axis", 0);
  if (!call.has("num") && !x.dim(axis).is_constant()) call.config.reject("num");
  const int64_t count = call.has("num") ? call.config.size("num") : x.dim(axis).value();
  return list_of(
      tensorflow::expand_op(call.graph(), "Unpack", {x}, {{"axis", axis}, {"num", count}}));
}

Value with_declared_shape(const FunctionCall& call) {
  Extents shape;
  for (const Json& size : call.config["shape"].as_array()) {
    shape.push_back(size.is_null() ? -1 : size.as_integer());
  }
  return call.op("EnsureShape", {call["x"]}, {{"shape", tensorflow::Attribute::of_shape(shape)}});
}

template <int kValue>
Value filled_like(const FunctionCall& call) {
  call.config.ignore({"optimize"});
  const Value x = call["x"];
  return broadcast_to(call.tensor("value", call.result_dtype(x.dtype()), kValue), x.shape());
}

template <int kValue>
Value filled(const FunctionCall& call) {
  return full(call.graph(), call.result_dtype(DType::kFloat32), read_sizes(call["shape"]), kValue);
}

Value counted(const FunctionCall& call) {
  const Operand step = call.has("step") ? call.operand("step") : Operand{.constant = 1};
  std::vector<Operand> operands = {call.operand("start"), call.operand("stop"), step};
  if (!call.has("stop")) operands = {{.constant = 0}, operands[0], step};
  return call.op("Range", promoted_tensors(call, operands));
}

template <Random::Distribution kDistribution>
Value drawn(const FunctionCall& call) {
  const DType dtype = call.result_dtype(DType::kFloat32);
  if (!is_float(dtype)) call.config.reject("dtype");
  const Value unit = random(call.graph(), kDistribution, dtype, read_sizes(call["shape"]));
  if (kDistribution != Random::Distribution::kUniform) {
    return unit * call.tensor("stddev", dtype, 1) + call.tensor("mean", dtype, 0);
  }
  const Value low = call.tensor("minval", dtype, 0);
  return unit * (call.tensor("maxval", dtype, 1) - low) + low;
}

void add_sources(FunctionTable& table) {
  table.add("shape", [](Value x) { return sizes(x.graph(), x.shape()); });
  table.add("Size size", [](Value x) { return size_scalar(x.graph(), product(x.shape())); });
  table.add("Ndim rank", [](Value x) { return size_scalar(x.graph(), x.rank()); });
  table.add("FullLike ZerosLike zeros_like", "x value|fill_value", filled_like<0>);
  table.add("OnesLike ones_like", "x", filled_like<1>);
  table.add("zeros", "shape", filled<0>);
  table.add("ones", "shape", filled<1>);
  table.add("Arange range", "start stop|limit step|delta", counted);
  table.add("random.normal", "shape", drawn<Random::Distribution::kNormal>);
  table.add("random.truncated_normal", "shape", drawn<Random::Distribution::kTruncatedNormal>);
  table.add("random.uniform", "shape", drawn<Random::Distribution::kUniform>);
}

}  // namespace

void add_shape_functions(FunctionTable& table) {
  using Call = const FunctionCall&;
  add_sources(table);
  table.add("Reshape reshape", "x shape|newshape", with_shape);
  table.add("Ravel", [](Value x) { return reshape(x, {-1}); });
  table.add("keras.backend.batch_flatten", [](Value x) { return reshape(x, {x.dim(0), -1}); });
  table.add("ensure_shape", "x", with_declared_shape);
  table.add("ExpandDims expand_dims", "x axis|dim", with_new_axes);
  table.add("Squeeze squeeze", "x axis|squeeze_dims", squeezed);
  table.add("Transpose transpose", "x axis|axes|perm", transposed);
  table.add("matrix_transpose", [](Value x) { return swap_axes(x, -1, -2); });
  table.add("Swapaxes", "x", [](Call call) {
    return swap_axes(call["x"], call.config.integer("axis1"), call.config.integer("axis2"));
  });
  table.add("Moveaxis", "x", with_moved_axes);
  table.add("Flip reverse", "x", flipped);
  table.add("Rot90", "x", quarter_turned);
  table.add("Roll roll", "x", rolled);
  table.add("BroadcastTo broadcast_to", "x",
            [](Call call) { return broadcast_to(call["x"], read_sizes(call["shape"])); });
  table.add("Tile tile", "x multiples|repeats", tiled);
  table.add("Repeat repeat", "x", repeated);
  table.add("Pad pad", "x paddings|pad_width constant_values", padded);
  table.add("Concatenate concat", "x",
            [](Call call) { return concat(call.list("x"), call.config.integer("axis", 0)); });
  table.add("Stack stack", "x",
            [](Call call) { return stack(call.list("x"), call.config.integer("axis", 0)); });
  table.add("Append", "x1 x2", appended);
  table.add("Hstack", "x", side_by_side);
  table.add("Vstack", "x", on_top_of_each_other);
  table.add("Split split", "x parts|indices_or_sections|num_or_size_splits", parts_of);
  table.add("Unstack unstack", "x", unstacked);
}

}  // namespace trueshape::keras

// Functions that pick elements: by slice, by index or by condition.
#include <algorithm>

#include "core/ops/array/coordinates.h"
#include "frontends/keras/functions/function_table.h"
#include "frontends/keras/layers/categories.h"
#include "frontends/keras/layers/common.h"

namespace trueshape::keras {
namespace {

using namespace ops;

// Python's subscript, as the operands and masks of StridedSlice.
class Subscript {
 public:
  explicit Subscript(const FunctionCall& call) : call_(call) {
    constexpr size_t kMostEntries = 31;
    const std::vector<Operand> entries = items_of(call.operand("key"));
    if (entries.empty() || entries.size() > kMostEntries) call.config.reject("key");
    for (const Operand& entry : entries) add(entry);
  }

  Value apply(Value x) const {
    const tensorflow::Attributes masks(masks_.begin(), masks_.end());
    return call_.op("StridedSlice", {x, stack(begins_, 0), stack(ends_, 0), stack(steps_, 0)},
                    masks);
  }

 private:
  void add(const Operand& entry) {
    const Json kind = member_of(entry, "class_name").constant;
    const Operand range = kind == Json("__slice__") ? member_of(entry, "config") : entry;
    const bool is_range = !range.keys.empty() || range.constant.contains("start");
    Operand begin = member_of(range, "start");
    const Operand end = member_of(range, "stop");
    if (is_range) {
      if (begin.is_none()) set("begin_mask");
      if (end.is_none()) set("end_mask");
    } else if (entry.is_none()) {
      set("new_axis_mask");
    } else if (kind == Json("__ellipsis__")) {
      set("ellipsis_mask");
    } else {
      set("shrink_axis_mask");
      begin = entry;
    }
    begins_.push_back(index(begin, 0));
    ends_.push_back(index(end, 0));
    steps_.push_back(index(member_of(range, "step"), 1));
  }

  void set(const std::string& mask) { masks_[mask] |= int64_t{1} << begins_.size(); }

  Value index(const Operand& operand, int fallback) const {
    if (operand.is_none()) return size_scalar(call_.graph(), fallback, DType::kInt64);
    const Value value = tensor_of(call_, operand, DType::kInt64);
    if (value.rank() != 0) call_.config.reject("key");
    return value;
  }

  const FunctionCall& call_;
  Values begins_;
  Values ends_;
  Values steps_;
  std::map<std::string, int64_t> masks_;
};

// Selects the elements of `x` where `mask` is true. The mask's axes start at `axis`, and are merged
// into one.
Value kept_by(Value x, Value mask, int axis) {
  require_min_rank(x, axis + mask.rank(), "the input");
  Shape shape = x.shape();
  const auto first = shape.begin() + axis;
  require_same_shape(x.graph(), {first, first + mask.rank()}, mask.shape());
  shape.insert(shape.erase(first, first + mask.rank()), product(mask.shape()));
  return gather(reshape(x, shape), squeeze(where(reshape(mask, {-1})), {1}), axis);
}

Value item(const FunctionCall& call) {
  const std::optional<MaskedValue>& key = call.operand("key").leaf;
  if (key && key->value.dtype() == DType::kBool) return kept_by(call["x"], key->value, 0);
  return Subscript(call).apply(call["x"]);
}

Value masked(const FunctionCall& call) {
  const Value x = call["x"];
  return kept_by(x, call.tensor("mask", DType::kBool),
                 x.resolve_axis(call.config.integer("axis", 0)));
}

Value updated_block(const FunctionCall& call) {
  const Value x = call["x"];
  const Value update = call.tensor("updates", x.dtype());
  return update_slice(x, checked_region(x, call.integers("begin"), update.shape()), update);
}

Value gathered(const FunctionCall& call) {
  call.config.ignore({"validate_indices", "partition_strategy"});
  const int64_t batch_rank = call.config.integer("batch_dims", 0);
  const Value axis = size_scalar(call.graph(), call.config.integer("axis", batch_rank));
  return call.op("GatherV2", {call["x"], call["indices"], axis}, {{"batch_dims", batch_rank}});
}

// gather_nd. With batch axes, each sample's coordinates are flattened to indices into one axis.
Value gathered_by_coordinates(const FunctionCall& call) {
  const Value x = call["x"];
  const Value coordinates = call["indices"];
  const int64_t batch_rank = call.config.integer("batch_dims", 0);
  const Dim depth = coordinates.dim(-1);
  if (batch_rank == 0) return gather_nd(x, coordinates);
  if (batch_rank < 0 || !depth.is_constant() || depth.value() > x.rank() - batch_rank) {
    call.config.reject("batch_dims");
  }
  Shape shape = x.shape();
  const auto first = shape.begin() + batch_rank;
  const Shape addressed(first, first + depth.value());
  shape.insert(shape.erase(first, first + depth.value()), product(addressed));
  return gather(reshape(x, shape), flat_index(coordinates, addressed), batch_rank,
                static_cast<int>(batch_rank));
}

// In NumPy a negative index counts from the end.
Value wrapped_indices(const FunctionCall& call, const Dim& size) {
  const Value indices = call.tensor("indices", DType::kInt64);
  return select(less(indices, 0), indices + size_scalar(call.graph(), size, DType::kInt64),
                indices);
}

Value taken(const FunctionCall& call) {
  const Value x = call.has("axis") ? call["x"] : reshape(call["x"], {-1});
  const int64_t axis = call.config.integer("axis", 0);
  return gather(x, wrapped_indices(call, x.dim(axis)), axis);
}

Value taken_along_axis(const FunctionCall& call) {
  if (!call.has("axis")) return reshape(taken(call), {-1});
  const int64_t axis = call.config.integer("axis");
  const Value x = move_axis(call["x"], axis, -1);
  const Value indices = move_axis(wrapped_indices(call, x.dim(-1)), axis, -1);
  const Shape rows = broadcast_shapes(call.graph(), {x.shape().begin(), x.shape().end() - 1},
                                      {indices.shape().begin(), indices.shape().end() - 1});
  const auto spread = [&](Value value) {
    Shape shape = rows;
    shape.push_back(value.dim(-1));
    return broadcast_to(value, shape);
  };
  return move_axis(gather(spread(x), spread(indices), -1, static_cast<int>(rows.size())), -1, axis);
}

Value choose(const FunctionCall& call, std::string_view op) {
  const Value condition = call.tensor("condition", DType::kBool);
  if (!call.has("x") && !call.is_keras_op()) return where(condition);
  const Values choices = call.together({"x", "y"});
  return call.op(op, {condition, choices[0], choices[1]});
}

Value first_that_holds(const FunctionCall& call) {
  const Values conditions = call.list("condlist");
  const Values choices = call.list("choicelist");
  if (conditions.size() != choices.size()) call.config.reject("choicelist");
  Value result = call.tensor("default", choices.at(0).dtype(), 0);
  for (size_t i = choices.size(); i-- > 0;) result = select(conditions[i], choices[i], result);
  return result;
}

Value one_hot_rows(const FunctionCall& call) {
  call.config.ignore({"sparse"});
  const bool has_values = call.has("on_value") && call.has("off_value");
  const DType dtype = call.result_dtype(has_values ? call["on_value"].dtype() : DType::kFloat32);
  const Value hot = one_hot_flags(call["x"], call.integers("depth").at(0));
  return move_axis(
      select(hot, call.tensor("on_value", dtype, 1), call.tensor("off_value", dtype, 0)), -1,
      call.config.integer("axis", -1));
}

Value multi_hot_rows(const FunctionCall& call) {
  return reduce(Reduce::Function::kMax, one_hot_rows(call), {call["x"].rank() > 1 ? 1 : 0});
}

Value sequence_mask(const FunctionCall& call) {
  const Value lengths = call.tensor("x", DType::kInt32);
  const Value longest =
      call.has("maxlen") ? call["maxlen"]
                         : maximum(reduce(Reduce::Function::kMax, lengths, all_axes(lengths)), 0);
  return less(iota(call.graph(), read_sizes(longest).at(0)), expand_dims(lengths, -1));
}

template <bool kUpper>
Value triangle(const FunctionCall& call) {
  const Value x = call["x"];
  const Value offsets =
      iota(call.graph(), x.dim(-1)) - expand_dims(iota(call.graph(), x.dim(-2)), 1);
  const double k = call.config.number("k", 0);
  return select(kUpper ? greater_equal(offsets, k) : less_equal(offsets, k), x, 0);
}

Value diagonal(const FunctionCall& call) {
  const Value x = call["x"];
  const Axes plane =
      resolve_axes({call.config.integer("axis1", -2), call.config.integer("axis2", -1)}, x.rank());
  Axes order = other_axes(x, plane);
  order.insert(order.end(), plane.begin(), plane.end());
  call.config.ignore({"padding_value", "align"});  // these apply only to several diagonals
  const Value offset = size_scalar(call.graph(), call.config.integer("offset", 0));
  return call.op("MatrixDiagPartV3", {transpose(x, order), offset, zero(call.graph(), x.dtype())});
}

}  // namespace

void add_indexing_functions(FunctionTable& table) {
  using Call = const FunctionCall&;
  table.add("GetItem getitem", "x key|slice_spec", item);
  table.add("SliceUpdate", "x begin|start_indices updates", updated_block);
  table.add("boolean_mask", "x", masked);
  table.add("embedding_lookup gather", "x indices|ids", gathered);
  table.add("gather_nd", "x", gathered_by_coordinates);
  table.add("Take", "x indices", taken);
  table.add("TakeAlongAxis", "x indices", taken_along_axis);
  table.add("Where where", "condition x|x1 y|x2",
            [](Call call) { return choose(call, "SelectV2"); });
  table.add("compat.v1.where", "condition", [](Call call) { return choose(call, "Select"); });
  table.add("Select", "condlist choicelist default", first_that_holds);
  table.add("OneHot one_hot", "x depth|num_classes", one_hot_rows);
  table.add("MultiHot", "x depth|num_classes", multi_hot_rows);
  table.add("sequence_mask", "x", sequence_mask);
  table.add("Tril", "x", triangle<false>);
  table.add("Triu", "x", triangle<true>);
  table.add("Diagonal diag_part", "x offset|k", diagonal);
  table.add("Trace trace", "x", [](Call call) { return sum(diagonal(call), {-1}); });
}

}  // namespace trueshape::keras

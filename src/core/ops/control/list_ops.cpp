#include "core/ops/control/list_ops.h"

#include <algorithm>

#include "core/base/elements.h"
#include "core/base/integers.h"
#include "core/base/memory_limit.h"

namespace trueshape::ops {
namespace {

// An item that has not been set is a null Tensor. Items are never changed in place.
using Items = std::vector<Tensor>;

// An empty slot costs 64 bytes, and a length can come straight from a file.
constexpr int64_t kLongestList = int64_t{1} << 24;

const Items& items_of(const Tensor& list) { return *list.data<Items>(); }

Items& make_output(Evaluation& call, Tensor list = Tensor(DType::kList, {})) {
  call.output() = std::move(list);
  return *call.output().mutable_data<Items>();
}

void resize(Items& items, int64_t length) {
  if (length < 0 || length > kLongestList) {
    fail(Code::kIndexRange, "a list cannot have {} items; the limit is {}", length, kLongestList);
  }
  require_memory(length * sizeof(Tensor));
  items.resize(length);
}

int64_t checked_index(const Items& items, int64_t index) {
  if (index < 0 || index >= std::ssize(items)) {
    fail(Code::kIndexRange, "there is no item {} in a list of {}", index, items.size());
  }
  return index;
}

const Tensor* first_set(const Items& items) {
  const auto found = std::ranges::find_if(items, [](const Tensor& item) { return bool{item}; });
  return found == items.end() ? nullptr : &*found;
}

void require_extents(const Tensor& item, const Extents& extents) {
  if (item.extents() != extents) {
    fail(Code::kShapeMismatch, "a list's item has the shape {}, but must have {}", item.extents(),
         extents);
  }
}

}  // namespace

void ResizeList::evaluate(Evaluation& call) const {
  const auto length = load<int64_t>(call.input());
  resize(call.input_count() == 1 ? make_output(call) : make_output(call, call.take_input(1)),
         length);
}

void SplitToList::evaluate(Evaluation& call) const {
  const Tensor whole = call.take_input(0);
  Items& items = make_output(call);
  if (call.input_count() == 1) {
    const Extents row(whole.extents().begin() + 1, whole.extents().end());
    resize(items, whole.extent(0));
    for (int64_t i = 0; i < whole.extent(0); ++i) items[i] = whole.rows(i, i + 1).reshaped(row);
    return;
  }
  const std::vector<int64_t> lengths = load_all<int64_t>(call.input(1));
  int64_t used = 0;
  for (const int64_t length : lengths) {
    if (length < 0 || length > whole.extent(0) - used) break;
    items.push_back(whole.rows(used, used + length));
    used += length;
  }
  if (items.size() != lengths.size() || used != whole.extent(0)) {
    fail(Code::kShapeMismatch, "{} rows cannot be split into {}", whole.extent(0), lengths);
  }
}

std::string SetItems::settings() const { return fmt::format("grows={}", grows); }

void SetItems::evaluate(Evaluation& call) const {
  const Tensor& indices = call.input(1);
  const bool is_many = call.input(2).dtype() == DType::kList;
  Items& items = make_output(call, call.take_input(0));
  for (int64_t i = 0; i < indices.size(); ++i) {
    const auto index = load<int64_t>(indices, i);
    if (grows && index >= std::ssize(items)) resize(items, checked_add(index, 1));
    items[checked_index(items, index)] =
        is_many ? items_of(call.input(2)).at(i) : call.take_input(2);
  }
}

void GatherItems::evaluate(Evaluation& call) const {
  const Items& all = items_of(call.input());
  Items& items = make_output(call);
  for (const int64_t index : load_all<int64_t>(call.input(1))) {
    items.push_back(all[checked_index(all, index)]);
  }
}

void ListLength::evaluate(Evaluation& call) const {
  call.output() = make_integers(DType::kInt32, {}, {std::ssize(items_of(call.input()))});
}

Shape ReadItems::item_shape(Graph& graph) const {
  Shape shape;
  for (const std::optional<Dim>& size : item) shape.push_back(size ? *size : graph.fresh_size());
  return shape;
}

Extents ReadItems::item_extents(const Evaluation& call, const Tensor* model) const {
  Extents extents(item.size());
  for (int axis = 0; axis < std::ssize(item); ++axis) {
    if (item[axis]) {
      extents[axis] = call.resolve(*item[axis]);
    } else if (model && axis < model->rank()) {
      extents[axis] = model->extent(axis);
    }
  }
  return extents;
}

Types GetItem::infer(Graph& graph, Inputs) const { return {{dtype, item_shape(graph)}}; }

void GetItem::evaluate(Evaluation& call) const {
  const Items& items = items_of(call.input());
  const Tensor& found = items[checked_index(items, load<int64_t>(call.input(1)))];
  const Extents extents = item_extents(call, found ? &found : first_set(items));
  if (found) require_extents(found, extents);
  call.output() = found ? found : Tensor(dtype, extents);
}

Types StackItems::infer(Graph& graph, Inputs) const {
  Shape shape = item_shape(graph);
  shape.insert(shape.begin(), length ? *length : graph.fresh_size());
  return {{dtype, shape}};
}

void StackItems::evaluate(Evaluation& call) const {
  const Items& items = items_of(call.input());
  const Extents each = item_extents(call, first_set(items));
  Extents extents = each;
  extents.insert(extents.begin(), std::ssize(items));
  Tensor stacked(dtype, extents);
  for (int64_t i = 0; i < std::ssize(items); ++i) {
    if (!items[i]) continue;
    require_extents(items[i], each);
    copy_elements(items[i], 0, stacked, i * items[i].size(), items[i].size());
  }
  call.output() = std::move(stacked);
}

Types ConcatItems::infer(Graph& graph, Inputs) const {
  if (item.empty()) fail(Code::kShapeMismatch, "scalars cannot be concatenated; stack them");
  Shape shape = item_shape(graph);
  shape[0] = length && item[0] ? *length * *item[0] : graph.fresh_size();
  return {{dtype, shape}, {DType::kInt64, Shape{length ? *length : graph.fresh_size()}}};
}

void ConcatItems::evaluate(Evaluation& call) const {
  const Items& items = items_of(call.input());
  Extents extents = item_extents(call, first_set(items));
  const int64_t row_size = element_count(std::span(extents).subspan(1));
  std::vector<int64_t> lengths;
  int64_t total = 0;
  for (const Tensor& part : items) {
    if (part && part.rank() > 0 && !item[0]) extents[0] = part.extent(0);
    if (part) require_extents(part, extents);
    total = checked_add(total, lengths.emplace_back(extents[0]));
  }
  extents[0] = total;
  Tensor joined(dtype, extents);
  for (int64_t i = 0, row = 0; i < std::ssize(items); row += lengths[i++]) {
    if (items[i]) copy_elements(items[i], 0, joined, row * row_size, items[i].size());
  }
  call.output(0) = std::move(joined);
  call.output(1) = make_integers(DType::kInt64, {std::ssize(lengths)}, lengths);
}

}  // namespace trueshape::ops

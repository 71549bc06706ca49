#include "core/ops/array/sort.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/base/elements.h"
#include "core/ops/array/gather.h"

namespace trueshape::ops {
namespace {

// Ordered by key and then by index, which keeps equal elements in their order.
struct Entry {
  uint64_t key;
  int32_t index;

  bool operator<(const Entry& other) const {
    return key < other.key || (key == other.key && index < other.index);
  }
};

// Keys sort in the same order as their numbers, so that one sort serves every type.
constexpr uint64_t kSignBit = uint64_t{1} << 63;
uint64_t order_key(uint64_t x) { return x; }
uint64_t order_key(int64_t x) { return static_cast<uint64_t>(x) ^ kSignBit; }
uint64_t order_key(double x) {
  if (std::isnan(x)) return std::numeric_limits<uint64_t>::max();
  const auto bits = std::bit_cast<uint64_t>(x);
  return x < 0 ? ~bits : bits | kSignBit;
}

void sort_first(std::span<Entry> entries, int64_t count) {
  const auto last = entries.begin() + count;
  // A heap rejects most entries with one comparison, as long as it is much smaller than the row.
  if (count * 32 < std::ssize(entries)) {
    std::partial_sort(entries.begin(), last, entries.end());
  } else {
    std::nth_element(entries.begin(), last, entries.end());
    std::sort(entries.begin(), last);
  }
}

Sorted first_in_order(Value x, bool descending, const Dim& count) {
  const Value indices = x.graph().add(ArgSort(descending, count), {x}).output();
  return {gather(x, indices, -1, x.rank() - 1), indices};
}

}  // namespace

std::string ArgSort::settings() const { return fmt::format("descending={}", descending); }

Types ArgSort::infer(Graph& graph, Inputs in) const {
  const Value x = in[0];
  if (!is_float(x.dtype()) && !is_integer(x.dtype())) {
    fail(Code::kInvalidOp, "cannot sort {}", x.dtype());
  }
  graph.require_at_least(count, 0, "cannot choose {0} elements");
  graph.require_at_least(x.dim(-1), count, "an axis of size {0} has not {1} elements to choose");
  Shape shape = x.shape();
  shape.back() = count;
  return {{DType::kInt32, std::move(shape)}};
}

void ArgSort::evaluate(Evaluation& call) const {
  const Tensor& x = call.input();
  Tensor& result = call.output();
  if (result.size() == 0) return;
  const int64_t length = x.extent(-1);
  const int64_t kept = result.extent(-1);
  const uint64_t flip = descending ? ~uint64_t{0} : 0;
  const std::span entries(
      reinterpret_cast<Entry*>(call.environment().scratch(length * sizeof(Entry))), length);
  for (int64_t row = 0; row < x.size() / length; ++row) {
    with_real_type(x.dtype(), [&]<class T>() {
      for (int64_t i = 0; i < length; ++i) {
        entries[i] = {order_key(load<T>(x, row * length + i)) ^ flip, static_cast<int32_t>(i)};
      }
    });
    sort_first(entries, kept);
    std::ranges::transform(entries.first(kept), result.mutable_data<int32_t>() + row * kept,
                           &Entry::index);
  }
}

Sorted top_k(Value x, const Dim& count) { return first_in_order(x, true, count); }

Sorted sort(Value x, bool descending) { return first_in_order(x, descending, x.dim(-1)); }

}  // namespace trueshape::ops

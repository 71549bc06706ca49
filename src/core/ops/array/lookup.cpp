#include "core/ops/array/lookup.h"

#include "core/base/elements.h"
#include "core/ops/array/movement.h"

namespace trueshape::ops {
namespace {

// A string's contents, or a number's bytes.
std::string_view bytes_of(const Tensor& keys, int64_t index) {
  if (keys.dtype() == DType::kString) return keys.data<std::string>()[index];
  const size_t width = size_of(keys.dtype());
  return {keys.data<char>() + index * width, width};
}

}  // namespace

LookupTable::LookupTable(const Tensor& keys, const Tensor& values) : keys_(keys), values_(values) {
  if (keys.size() != values.size()) {
    fail(Code::kShapeMismatch, "a table has {} keys but {} values", keys.size(), values.size());
  }
}

const std::unordered_map<std::string_view, int64_t>& LookupTable::positions() const {
  std::call_once(indexed_, [this] {
    positions_.reserve(keys_.size());
    for (int64_t i = 0; i < keys_.size(); ++i) positions_[bytes_of(keys_, i)] = i;
  });
  return positions_;
}

int64_t LookupTable::find(const Tensor& keys, int64_t index) const {
  const auto found = positions().find(bytes_of(keys, index));
  return found == positions_.end() ? -1 : found->second;
}

std::string Lookup::settings() const { return fmt::format("entries={}", table->keys().size()); }

Types Lookup::infer(Graph&, Inputs in) const {
  if (in[0].dtype() != table->keys().dtype() || in[1].dtype() != table->values().dtype()) {
    fail(Code::kInvalidOp, "the table maps {} to {}, not {} to {}", table->keys().dtype(),
         table->values().dtype(), in[0].dtype(), in[1].dtype());
  }
  return {{in[1].dtype(), in[0].shape()}};
}

void Lookup::evaluate(Evaluation& call) const {
  for (int64_t i = 0; i < call.input().size(); ++i) {
    const int64_t position = table->find(call.input(), i);
    copy_elements(position < 0 ? call.input(1) : table->values(), std::max<int64_t>(position, 0),
                  call.output(), i, 1);
  }
}

Value lookup(std::shared_ptr<const LookupTable> table, Value keys, Value fallback) {
  return keys.graph().add(Lookup(std::move(table)), {keys, reshape(fallback, {})}).output();
}

}  // namespace trueshape::ops

// An immutable table from integers or strings to values of any dtype.
#pragma once

#include <memory>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "core/ir/graph.h"

namespace trueshape::ops {

class LookupTable {
 public:
  // Two tensors of one size. A key that occurs twice has its last value.
  LookupTable(const Tensor& keys, const Tensor& values);

  const Tensor& keys() const { return keys_; }
  const Tensor& values() const { return values_; }
  // The number of different keys.
  int64_t size() const { return std::ssize(positions()); }
  // Where the value for element `index` of `keys` is, or -1.
  int64_t find(const Tensor& keys, int64_t index) const;

 private:
  // The index is built on first use, since checking a model seldom needs it.
  const std::unordered_map<std::string_view, int64_t>& positions() const;

  Tensor keys_;
  Tensor values_;
  mutable std::once_flag indexed_;
  mutable std::unordered_map<std::string_view, int64_t> positions_;
};

// Takes keys and a scalar fallback. Gives each key's value, or the fallback for an unknown key.
struct Lookup final : Op {
  explicit Lookup(std::shared_ptr<const LookupTable> table) : table(std::move(table)) {}

  std::string_view name() const override { return "Lookup"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;

  std::shared_ptr<const LookupTable> table;
};

Value lookup(std::shared_ptr<const LookupTable> table, Value keys, Value fallback);

}  // namespace trueshape::ops

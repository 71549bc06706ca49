// Sizes as algebra: a Dim is a number, or an integer expression over named symbols.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/fail.h"
#include "core/symbolic/interval.h"
#include "trueshape/tensor.h"

namespace trueshape {

struct Expression;

using SymbolId = int;
// A value for each symbol, indexed by its id.
using Bindings = std::span<const int64_t>;

// Where a size came from. It travels with the size and plays no part in its value.
struct Lineage {
  // A bit for each axis of the model's inputs that the size was computed from.
  uint32_t input_axes = 0;
  // The origin that last computed the size. It is zero until Graph::add fills it in.
  uint32_t origin = 0;
};

class Dim {
 public:
  Dim(int64_t value = 0) : value_(value) {}
  explicit Dim(const Expression& expression) : expression_(&expression) {}

  bool is_constant() const { return expression_ == nullptr; }
  // Only for a constant.
  int64_t value() const { return value_; }
  // Only for what is not a constant.
  const Expression& expression() const { return *expression_; }
  // The symbol that this is, if it is nothing but a symbol.
  std::optional<SymbolId> as_symbol() const;

  Interval bounds() const;
  // The length of the expression written out; zero for a constant.
  int complexity() const;
  // Adds the symbols that it mentions to `symbols`, once each.
  void collect_symbols(std::vector<SymbolId>& symbols) const;
  int64_t evaluate(Bindings bindings) const;

  // Whether both have the same normal form. `a != b` does not mean that their values differ:
  // ask decide() for that.
  friend bool operator==(const Dim& a, const Dim& b) {
    return a.expression_ == b.expression_ && a.value_ == b.value_;
  }

  Lineage lineage;

 private:
  const Expression* expression_ = nullptr;
  int64_t value_ = 0;
};

Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator-(const Dim& a);
Dim operator*(const Dim& a, const Dim& b);
// Division by zero gives zero; rules demand a positive divisor where that matters.
Dim floor_div(const Dim& a, const Dim& b);
Dim ceil_div(const Dim& a, const Dim& b);
Dim floor_mod(const Dim& a, const Dim& b);
Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);
// a == 1 ? b : a
Dim broadcast(const Dim& a, const Dim& b);
// test < 0 ? negative : otherwise
Dim if_negative(const Dim& test, const Dim& negative, const Dim& otherwise);

// As Python would write it: "2*((h + 1)//2)".
std::string to_string(const Dim& dim);

using Shape = std::vector<Dim>;

Dim product(std::span<const Dim> dims);
Shape to_shape(std::span<const int64_t> extents);
// The extents, if every size is a constant.
std::optional<Extents> static_extents(std::span<const Dim> shape);
ReportedShape reported(const std::optional<Shape>& shape);

}  // namespace trueshape

template <>
struct fmt::formatter<trueshape::Dim> : formatter<string_view> {
  // Without this, fmt would put quotes around the sizes in a shape, as it does around strings.
  void set_debug_format() = delete;

  auto format(const trueshape::Dim& dim, format_context& context) const {
    return formatter<string_view>::format(to_string(dim), context);
  }
};

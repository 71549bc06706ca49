// Arithmetic on Dims. Each operation simplifies as it goes, so that sizes which are computed along
// different paths of a model usually meet in the same normal form.

#include <algorithm>
#include <numeric>

#include "core/base/integers.h"
#include "core/symbolic/condition.h"
#include "core/symbolic/symbols.h"

namespace trueshape {
namespace {

using Kind = Atom::Kind;

// At least one of the two must not be a constant.
Symbols& symbols_of(const Dim& a, const Dim& b) {
  return *(a.is_constant() ? b : a).expression().symbols;
}

// Gives `result` the lineage of both operands. An operation that leaves a size unchanged, such as
// adding zero, also leaves its origin unchanged.
Dim derived(Dim result, const Dim& a, const Dim& b) {
  const uint32_t origin = result == a ? a.lineage.origin : result == b ? b.lineage.origin : 0;
  result.lineage = {a.lineage.input_axes | b.lineage.input_axes, origin};
  return result;
}

std::optional<Term> divide_term(const Term& term, const Term& divisor) {
  if (floor_mod(Dim(term.coefficient), Dim(divisor.coefficient)) != 0) return std::nullopt;
  Term quotient{floor_div(Dim(term.coefficient), Dim(divisor.coefficient)).value(), term.factors};
  for (const Atom* factor : divisor.factors) {
    const auto found = std::ranges::find(quotient.factors, factor);
    if (found == quotient.factors.end()) return std::nullopt;
    quotient.factors.erase(found);
  }
  return quotient;
}

// Polynomial long division, given up at the first term that does not divide.
std::optional<Dim> divide_exactly(Dim remainder, const Dim& divisor) {
  Dim quotient = 0;
  while (remainder != 0) {
    const std::optional<Term> term = divide_term(terms_of(remainder)[0], terms_of(divisor)[0]);
    if (!term) return std::nullopt;
    const Dim step = symbols_of(divisor, divisor).intern({*term});
    quotient = quotient + step;
    remainder = remainder - step * divisor;
  }
  return quotient;
}

Dim quotient_atom(const Dim& a, const Dim& b) {
  return symbols_of(a, b).intern(Kind::kFloorDiv, {a, b}, floor_div(a.bounds(), b.bounds()));
}

// (`variable` + `offset`) // `divisor`, where no term of `variable` is a multiple of the divisor.
Dim divide_remainder(Polynomial variable, int64_t offset, int64_t divisor, Symbols& symbols) {
  int64_t common = divisor;
  for (const Term& term : variable) common = std::gcd(common, term.coefficient % divisor);
  for (Term& term : variable) term.coefficient /= common;
  const Dim numerator = symbols.intern(std::move(variable));
  offset /= common;
  divisor /= common;

  // (x//a + c)//b is (x + a*c)//(a*b), which keeps a stack of strides to a single division.
  constexpr int64_t kLargestMerged = int64_t{1} << 30;
  const Atom* inner = as_atom(numerator);
  if (inner && inner->kind == Kind::kFloorDiv && inner->operands[1].is_constant() &&
      inner->operands[1].value() < kLargestMerged / divisor) {
    const Dim& inner_divisor = inner->operands[1];
    return floor_div(inner->operands[0] + inner_divisor * offset, inner_divisor * divisor);
  }
  return quotient_atom(numerator + offset, divisor);
}

Dim divide_by_constant(const Dim& a, int64_t divisor) {
  Polynomial whole;
  Polynomial remainder;
  int64_t offset = 0;
  for (Term term : a.expression().terms) {
    if (term.factors.empty()) offset = floor_mod(Dim(term.coefficient), Dim(divisor)).value();
    if (term.factors.empty() || term.coefficient % divisor == 0) {
      term.coefficient = floor_div(term.coefficient, divisor);
      whole.push_back(std::move(term));
    } else {
      remainder.push_back(std::move(term));
    }
  }
  Symbols& symbols = *a.expression().symbols;
  const Dim quotient = symbols.intern(std::move(whole));
  if (remainder.empty()) return quotient;
  return quotient + divide_remainder(std::move(remainder), offset, divisor, symbols);
}

Dim divide(const Dim& a, const Dim& b) {
  if (b == 0) return 0;
  if (b == -1) return -a;
  if (a.is_constant() && b.is_constant()) return floor_div(a.value(), b.value());
  if (b.is_constant()) return b.value() < 0 ? divide(-a, -b) : divide_by_constant(a, b.value());
  const std::optional<Dim> exact = divide_exactly(a, b);
  return exact ? *exact : quotient_atom(a, b);
}

Dim commutative_atom(Kind kind, const Dim& a, const Dim& b, Interval bounds) {
  const bool in_order =
      b.is_constant() || (!a.is_constant() && a.expression().id < b.expression().id);
  return symbols_of(a, b).intern(kind, {in_order ? a : b, in_order ? b : a}, bounds);
}

// Whether `outer` was made by broadcasting `inner` against something.
bool absorbs(const Dim& outer, const Dim& inner) {
  const Atom* atom = as_atom(outer);
  return outer == inner ||
         (atom != nullptr && atom->kind == Kind::kBroadcast &&
          (absorbs(atom->operands[0], inner) || absorbs(atom->operands[1], inner)));
}

}  // namespace

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return derived(checked_add(a.value(), b.value()), a, b);
  Polynomial sum = terms_of(a);
  for (Term& term : terms_of(b)) sum.push_back(std::move(term));
  return derived(symbols_of(a, b).intern(std::move(sum)), a, b);
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) {
    return derived(checked_multiply(a.value(), b.value()), a, b);
  }
  Polynomial product;
  for (const Term& left : terms_of(a)) {
    for (Term& term : terms_of(b)) {
      term.coefficient = checked_multiply(left.coefficient, term.coefficient);
      term.factors.insert(term.factors.end(), left.factors.begin(), left.factors.end());
      product.push_back(std::move(term));
    }
  }
  return derived(symbols_of(a, b).intern(std::move(product)), a, b);
}

Dim operator-(const Dim& a) { return a * -1; }

Dim operator-(const Dim& a, const Dim& b) { return a + -b; }

Dim floor_div(const Dim& a, const Dim& b) { return derived(divide(a, b), a, b); }

Dim ceil_div(const Dim& a, const Dim& b) { return floor_div(a + b - 1, b); }

Dim floor_mod(const Dim& a, const Dim& b) { return a - floor_div(a, b) * b; }

Dim min(const Dim& a, const Dim& b) {
  if (provably_at_least(b, a)) return derived(a, a, b);
  if (provably_at_least(a, b)) return derived(b, a, b);
  const Interval bounds = {std::min(a.bounds().low, b.bounds().low),
                           std::min(a.bounds().high, b.bounds().high)};
  return derived(commutative_atom(Kind::kMin, a, b, bounds), a, b);
}

Dim max(const Dim& a, const Dim& b) {
  if (provably_at_least(a, b)) return derived(a, a, b);
  if (provably_at_least(b, a)) return derived(b, a, b);
  const Interval bounds = {std::max(a.bounds().low, b.bounds().low),
                           std::max(a.bounds().high, b.bounds().high)};
  return derived(commutative_atom(Kind::kMax, a, b, bounds), a, b);
}

Dim broadcast(const Dim& a, const Dim& b) {
  if (b == 1 || absorbs(a, b)) return a;
  if (a == 1 || absorbs(b, a)) return b;
  // A size that cannot be 1 is the result, or else the two do not broadcast at all.
  const bool a_decides = !a.bounds().contains(1);
  const bool b_decides = !b.bounds().contains(1);
  if (a_decides && (!b_decides || a.complexity() <= b.complexity())) return a;
  if (b_decides) return b;
  return derived(commutative_atom(Kind::kBroadcast, a, b, hull(a.bounds(), b.bounds())), a, b);
}

Dim if_negative(const Dim& test, const Dim& negative, const Dim& otherwise) {
  if (negative == otherwise || provably_at_least(test, 0)) return otherwise;
  if (provably_at_least(-1, test)) return negative;
  const Dim choice = test.expression().symbols->intern(
      Kind::kIfNegative, {test, negative, otherwise}, hull(negative.bounds(), otherwise.bounds()));
  return derived(derived(choice, negative, otherwise), test, test);
}

Dim product(std::span<const Dim> dims) {
  return std::accumulate(dims.begin(), dims.end(), Dim(1), std::multiplies());
}

}  // namespace trueshape

#include "core/symbolic/condition.h"

#include <numeric>

#include "core/symbolic/symbols.h"

namespace trueshape {
namespace {

using Relation = Condition::Relation;

// How many mins, maxes and divisions a proof may look inside.
constexpr int kProofDepth = 4;

// Interval bounds lose the relation between `h` and `h//2`. So this replaces the newest min, max or
// division by its bounds, and repeats that until the related terms cancel.
bool is_never_negative(const Dim& dim, int depth) {
  if (dim.bounds().low >= 0) return true;
  if (dim.is_constant() || depth == 0) return false;
  const Term* newest = nullptr;
  for (const Term& term : dim.expression().terms) {
    const Atom* atom = sole_factor(term);
    if (atom && atom->kind != Atom::Kind::kSymbol) newest = &term;
  }
  if (!newest) return false;

  const Atom& atom = *newest->factors[0];
  const int64_t scale = newest->coefficient;
  const Dim rest = dim - dim.expression().symbols->intern({*newest});
  const auto with = [&](int operand) {
    return is_never_negative(rest + atom.operands[operand] * scale, depth - 1);
  };
  switch (atom.kind) {
    case Atom::Kind::kMin:
      return scale < 0 ? with(0) || with(1) : with(0) && with(1);
    case Atom::Kind::kMax:
      return scale > 0 ? with(0) || with(1) : with(0) && with(1);
    case Atom::Kind::kBroadcast:
      return with(0) && with(1);
    case Atom::Kind::kIfNegative:
      return with(1) && with(2);
    default:
      break;
  }
  const Dim& divisor = atom.operands[1];
  if (!divisor.is_constant()) return false;
  const Dim worst = scale > 0 ? atom.operands[0] - (divisor - 1) : atom.operands[0];
  // Multiplied through by the divisor; a whole number above -1 is not negative.
  return is_never_negative(rest * divisor + worst * scale + (divisor - 1), depth - 1);
}

// Whether divisibility shows that `dim` is never zero, as with 32*x + 8: 32 does not divide 8.
bool misses_zero(const Dim& dim) {
  int64_t common = 0;
  int64_t constant = 0;
  for (const Term& term : terms_of(dim)) {
    if (term.factors.empty()) {
      constant = term.coefficient;
    } else {
      common = std::gcd(common, term.coefficient);
    }
  }
  return common != 0 && constant % common != 0;
}

std::optional<bool> decide_equal(const Dim& a, const Dim& b) {
  if (a == b) return true;
  if (a.is_constant() && b.is_constant()) return false;
  if (provably_at_least(a, b + 1) || provably_at_least(b, a + 1) || misses_zero(a - b)) {
    return false;
  }
  if (provably_at_least(a, b) && provably_at_least(b, a)) return true;
  return std::nullopt;
}

std::optional<bool> either(std::optional<bool> a, std::optional<bool> b) {
  if (a == true || b == true) return true;
  return a && b ? std::optional(false) : std::nullopt;
}

}  // namespace

bool provably_at_least(const Dim& a, const Dim& b) {
  if (a.bounds().low >= b.bounds().high) return true;
  if (a.bounds().high < b.bounds().low) return false;
  // Slices use the largest integer to mean "to the end", and subtracting with it could overflow.
  constexpr Interval kModest = {-(int64_t{1} << 48), int64_t{1} << 48};
  if (!kModest.contains(a.value()) || !kModest.contains(b.value())) return false;
  return is_never_negative(a - b, kProofDepth);
}

std::optional<bool> decide(const Condition& condition) {
  const auto& [left, relation, right] = condition;
  switch (relation) {
    case Relation::kEqual:
      return decide_equal(left, right);
    case Relation::kMultiple:
      return decide_equal(floor_mod(left, right), 0);
    case Relation::kBroadcastsTo:
      return either(decide_equal(left, right), decide_equal(left, 1));
    case Relation::kBroadcast:
      if (left == right || left == 1 || right == 1) return true;
      return either(decide({left, Relation::kBroadcastsTo, right}), decide_equal(right, 1));
    case Relation::kAtLeast:
      if (provably_at_least(left, right)) return true;
      return provably_at_least(right - 1, left) ? std::optional(false) : std::nullopt;
  }
  return std::nullopt;
}

bool Condition::holds(Bindings bindings) const {
  const int64_t a = left.evaluate(bindings);
  const int64_t b = right.evaluate(bindings);
  switch (relation) {
    case Relation::kEqual:
      return a == b;
    case Relation::kAtLeast:
      return a >= b;
    case Relation::kMultiple:
      return floor_mod(Dim(a), Dim(b)) == 0;
    case Relation::kBroadcast:
      return a == b || a == 1 || b == 1;
    case Relation::kBroadcastsTo:
      return a == b || a == 1;
  }
  return false;
}

std::vector<SymbolId> Condition::symbols() const {
  std::vector<SymbolId> found;
  left.collect_symbols(found);
  right.collect_symbols(found);
  return found;
}

std::string to_string(const Condition& condition) {
  const auto& [left, relation, right] = condition;
  const auto grouped = [](const Dim& dim) {
    return dim.is_constant() || dim.as_symbol() ? to_string(dim) : fmt::format("({})", dim);
  };
  switch (relation) {
    case Relation::kEqual:
      return fmt::format("{} == {}", left, right);
    case Relation::kAtLeast:
      return fmt::format("{} >= {}", left, right);
    case Relation::kMultiple:
      return fmt::format("{} % {} == 0", grouped(left), grouped(right));
    case Relation::kBroadcastsTo:
      return fmt::format("{} in (1, {})", left, right);
    case Relation::kBroadcast:
      if (left.is_constant()) return fmt::format("{} in (1, {})", right, left);
      if (right.is_constant()) return fmt::format("{} in (1, {})", left, right);
      return fmt::format("{} == {}, or one of them is 1", left, right);
  }
  return {};
}

}  // namespace trueshape

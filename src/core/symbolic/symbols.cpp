#include "core/symbolic/symbols.h"

#include <algorithm>

#include "core/base/integers.h"

namespace trueshape {
namespace {

// Far above the complexity of any real model's sizes. It limits the time and the stack that walking
// a Dim can take.
constexpr int kMostComplex = 2000;

// Graded lexicographic order, which exact division relies on.
bool precedes(const Term& a, const Term& b) {
  if (a.factors.size() != b.factors.size()) return a.factors.size() > b.factors.size();
  return std::ranges::lexicographical_compare(a.factors, b.factors, {}, &Atom::id, &Atom::id);
}

Polynomial normalise(Polynomial terms) {
  for (Term& term : terms) std::ranges::sort(term.factors, {}, &Atom::id);
  std::ranges::sort(terms, precedes);
  Polynomial merged;
  for (Term& term : terms) {
    if (!merged.empty() && merged.back().factors == term.factors) {
      merged.back().coefficient = checked_add(merged.back().coefficient, term.coefficient);
    } else {
      merged.push_back(std::move(term));
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  return merged;
}

}  // namespace

Dim Symbols::create(std::string_view name, Interval bounds) {
  const int uses = ++name_counts_[std::string(name)];
  const Atom& atom = add({.symbol = count(), .bounds = bounds});
  symbols_.push_back(
      {uses == 1 ? std::string(name) : fmt::format("{}_{}", name, uses), intern({{1, {&atom}}})});
  return symbols_.back().dim;
}

const Atom& Symbols::add(Atom atom) {
  atom.id = static_cast<int>(atoms_.size());
  for (const Dim& operand : atom.operands) atom.complexity += operand.complexity();
  return atoms_.emplace_back(std::move(atom));
}

Dim Symbols::intern(Atom::Kind kind, std::vector<Dim> operands, Interval bounds) {
  if (bounds.low == bounds.high) return bounds.low;
  Key key = {static_cast<int64_t>(kind)};
  for (const Dim& operand : operands) {
    key.push_back(operand.is_constant() ? -1 : operand.expression().id);
    key.push_back(operand.value());
  }
  const Atom*& atom = atoms_by_key_[key];
  if (!atom) atom = &add({.kind = kind, .operands = std::move(operands), .bounds = bounds});
  return intern({{1, {atom}}});
}

Dim Symbols::intern(Polynomial terms) {
  terms = normalise(std::move(terms));
  if (terms.empty()) return 0;
  if (terms.front().factors.empty()) return terms.front().coefficient;

  Expression expression{this, {}, {0, 0}, static_cast<int>(expressions_.size())};
  Key key;
  for (const Term& term : terms) {
    Interval bounds = {term.coefficient, term.coefficient};
    key.insert(key.end(), {term.coefficient, std::ssize(term.factors)});
    for (const Atom* factor : term.factors) {
      bounds = bounds * factor->bounds;
      expression.complexity += factor->complexity;
      key.push_back(factor->id);
    }
    expression.bounds = expression.bounds + bounds;
    ++expression.complexity;
  }
  if (expression.complexity > kMostComplex) {
    fail(Code::kUnsupportedOp,
         "a size here is too intricate to follow as a formula; give the inputs' shapes");
  }
  expression.terms = std::move(terms);
  return Dim(expressions_.try_emplace(std::move(key), std::move(expression)).first->second);
}

}  // namespace trueshape

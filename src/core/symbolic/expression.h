// The normal form behind Dim: a polynomial with integer coefficients, whose variables are symbols
// and the operations that are not polynomial. Private to symbolic/.
#pragma once

#include <vector>

#include "core/symbolic/dim.h"

namespace trueshape {

class Symbols;

struct Atom {
  enum class Kind : uint8_t { kSymbol, kFloorDiv, kMin, kMax, kBroadcast, kIfNegative };

  Kind kind = Kind::kSymbol;
  std::vector<Dim> operands;
  SymbolId symbol = -1;
  Interval bounds;
  int id = 0;
  int complexity = 1;
};

struct Term {
  int64_t coefficient = 0;
  // Sorted by id. None for the constant term.
  std::vector<const Atom*> factors;
};

// Highest degree first, so that the constant comes last. No coefficient is zero.
using Polynomial = std::vector<Term>;

struct Expression {
  Symbols* symbols = nullptr;
  Polynomial terms;
  Interval bounds;
  int id = 0;
  int complexity = 0;
};

Polynomial terms_of(const Dim& dim);

// The atom that `term` is a multiple of, if it has exactly one factor.
inline const Atom* sole_factor(const Term& term) {
  return term.factors.size() == 1 ? term.factors[0] : nullptr;
}

// Returns the atom if `dim` consists of exactly one atom, and otherwise null.
const Atom* as_atom(const Dim& dim);

}  // namespace trueshape

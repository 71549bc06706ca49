// Statements about sizes, and what can be proved of them.
#pragma once

#include "core/symbolic/dim.h"

namespace trueshape {

struct Condition {
  enum class Relation : uint8_t {
    kEqual,         // left == right
    kAtLeast,       // left >= right
    kMultiple,      // left % right == 0
    kBroadcast,     // left == right, or one of them is 1
    kBroadcastsTo,  // left == right, or left is 1
  };

  Dim left;
  Relation relation = Relation::kEqual;
  Dim right;

  bool holds(Bindings bindings) const;
  std::vector<SymbolId> symbols() const;

  bool operator==(const Condition&) const = default;
};

// True if it holds for all values of its symbols, false if for none, and empty if that depends on
// them or is beyond this prover.
std::optional<bool> decide(const Condition& condition);

bool provably_at_least(const Dim& a, const Dim& b);

std::string to_string(const Condition& condition);

}  // namespace trueshape

#pragma once

#include <deque>
#include <map>
#include <string>

#include "core/symbolic/expression.h"

namespace trueshape {

// Owns the symbols of one graph and interns every expression over them, so that equal normal
// forms are equal pointers. It must outlive its Dims.
class Symbols {
 public:
  Symbols() = default;
  Symbols(const Symbols&) = delete;
  Symbols& operator=(const Symbols&) = delete;

  // A new symbol. A name that is taken gets a number: "h", "h_2".
  Dim create(std::string_view name, Interval bounds);

  int count() const { return static_cast<int>(symbols_.size()); }
  const std::string& name(SymbolId id) const { return symbols_[id].name; }
  const Dim& dim(SymbolId id) const { return symbols_[id].dim; }

  // Brings `terms`, in any order and with any repeats, into normal form.
  Dim intern(Polynomial terms);
  Dim intern(Atom::Kind kind, std::vector<Dim> operands, Interval bounds);

 private:
  struct Symbol {
    std::string name;
    Dim dim;
  };
  using Key = std::vector<int64_t>;

  const Atom& add(Atom atom);

  std::vector<Symbol> symbols_;
  std::map<std::string, int, std::less<>> name_counts_;
  std::deque<Atom> atoms_;
  std::map<Key, const Atom*> atoms_by_key_;
  std::map<Key, Expression> expressions_;
};

}  // namespace trueshape

// Evaluating, inspecting and printing a Dim.

#include "core/symbolic/dim.h"

#include <algorithm>

#include "core/base/integers.h"
#include "core/symbolic/symbols.h"

namespace trueshape {
namespace {

int64_t evaluate_atom(const Atom& atom, Bindings bindings) {
  const auto operand = [&](int index) { return atom.operands[index].evaluate(bindings); };
  switch (atom.kind) {
    case Atom::Kind::kSymbol:
      return bindings[atom.symbol];
    case Atom::Kind::kFloorDiv:
      return floor_div(Dim(operand(0)), Dim(operand(1))).value();
    case Atom::Kind::kMin:
      return std::min(operand(0), operand(1));
    case Atom::Kind::kMax:
      return std::max(operand(0), operand(1));
    case Atom::Kind::kBroadcast:
      return broadcast(operand(0), operand(1)).value();
    case Atom::Kind::kIfNegative:
      return operand(operand(0) < 0 ? 1 : 2);
  }
  return 0;
}

std::string spell_operand(const Dim& dim) {
  return dim.is_constant() || dim.as_symbol() ? to_string(dim) : fmt::format("({})", dim);
}

std::string spell_atom(const Atom& atom, const Symbols& symbols) {
  const std::vector<Dim>& x = atom.operands;
  switch (atom.kind) {
    case Atom::Kind::kSymbol:
      return symbols.name(atom.symbol);
    case Atom::Kind::kFloorDiv:
      return spell_operand(x[0]) + "//" + spell_operand(x[1]);
    case Atom::Kind::kMin:
      return fmt::format("min({}, {})", x[0], x[1]);
    case Atom::Kind::kMax:
      return fmt::format("max({}, {})", x[0], x[1]);
    case Atom::Kind::kBroadcast:
      return fmt::format("broadcast({}, {})", x[0], x[1]);
    case Atom::Kind::kIfNegative:
      return fmt::format("({} if {} < 0 else {})", x[1], x[0], x[2]);
  }
  return {};
}

// Formats a term without its sign.
std::string spell_term(const Term& term, const Symbols& symbols) {
  std::vector<std::string> parts;
  if (term.factors.empty() || (term.coefficient != 1 && term.coefficient != -1)) {
    parts.push_back(fmt::to_string(term.coefficient).substr(term.coefficient < 0 ? 1 : 0));
  }
  const bool alone = term.coefficient == 1 && term.factors.size() == 1;
  for (const Atom* factor : term.factors) {
    const std::string text = spell_atom(*factor, symbols);
    parts.push_back(factor->kind == Atom::Kind::kFloorDiv && !alone ? "(" + text + ")" : text);
  }
  return fmt::to_string(fmt::join(parts, "*"));
}

}  // namespace

Polynomial terms_of(const Dim& dim) {
  if (!dim.is_constant()) return dim.expression().terms;
  return dim == 0 ? Polynomial() : Polynomial{{dim.value(), {}}};
}

const Atom* as_atom(const Dim& dim) {
  if (dim.is_constant()) return nullptr;
  const Polynomial& terms = dim.expression().terms;
  return terms.size() == 1 && terms[0].coefficient == 1 ? sole_factor(terms[0]) : nullptr;
}

std::optional<SymbolId> Dim::as_symbol() const {
  const Atom* atom = as_atom(*this);
  return atom && atom->kind == Atom::Kind::kSymbol ? std::optional(atom->symbol) : std::nullopt;
}

Interval Dim::bounds() const {
  return expression_ ? expression_->bounds : Interval{value_, value_};
}

int Dim::complexity() const { return expression_ ? expression_->complexity : 0; }

void Dim::collect_symbols(std::vector<SymbolId>& symbols) const {
  if (is_constant()) return;
  for (const Term& term : expression_->terms) {
    for (const Atom* atom : term.factors) {
      for (const Dim& operand : atom->operands) operand.collect_symbols(symbols);
      if (atom->kind == Atom::Kind::kSymbol && std::ranges::count(symbols, atom->symbol) == 0) {
        symbols.push_back(atom->symbol);
      }
    }
  }
}

int64_t Dim::evaluate(Bindings bindings) const {
  if (is_constant()) return value_;
  int64_t sum = 0;
  for (const Term& term : expression_->terms) {
    int64_t product = term.coefficient;
    for (const Atom* atom : term.factors) {
      product = checked_multiply(product, evaluate_atom(*atom, bindings));
    }
    sum = checked_add(sum, product);
  }
  return sum;
}

std::string to_string(const Dim& dim) {
  if (dim.is_constant()) return fmt::to_string(dim.value());
  std::string text;
  for (const Term& term : dim.expression().terms) {
    const bool negative = term.coefficient < 0;
    text += text.empty() ? (negative ? "-" : "") : (negative ? " - " : " + ");
    text += spell_term(term, *dim.expression().symbols);
  }
  return text;
}

Shape to_shape(std::span<const int64_t> extents) { return {extents.begin(), extents.end()}; }

std::optional<Extents> static_extents(std::span<const Dim> shape) {
  if (!std::ranges::all_of(shape, &Dim::is_constant)) return std::nullopt;
  Extents extents(shape.size());
  std::ranges::transform(shape, extents.begin(), &Dim::value);
  return extents;
}

ReportedShape reported(const std::optional<Shape>& shape) {
  if (!shape) return std::nullopt;
  std::vector<ReportedDim> dims;
  for (const Dim& dim : *shape) {
    dims.push_back(dim.is_constant() ? ReportedDim(dim.value()) : ReportedDim(to_string(dim)));
  }
  return dims;
}

}  // namespace trueshape

#include "frontends/tensorflow/operand.h"

#include <algorithm>

#include "core/base/elements.h"
#include "core/ops/control/control.h"
#include "core/ops/core.h"

namespace trueshape::tensorflow {
namespace {

// The value that carries `operand` at run time, or `filler` if it needs none.
Value carrier_of(const Operand& operand, Value filler) {
  if (const auto* list = std::get_if<ops::List>(&operand)) return list->handle;
  const auto* tensor = std::get_if<Value>(&operand);
  return tensor ? *tensor : filler;
}

Values carriers_of(const Operands& operands, Value filler) {
  Values values;
  for (const Operand& operand : operands) values.push_back(carrier_of(operand, filler));
  return values;
}

Operands with_carriers(Operands operands, const Values& values) {
  for (size_t i = 0; i < operands.size(); ++i) {
    if (auto* list = std::get_if<ops::List>(&operands[i])) {
      if (list->handle != values[i]) list->stacked = {};
      list->handle = values[i];
    } else if (std::holds_alternative<Value>(operands[i])) {
      operands[i] = values[i];
    }
  }
  return operands;
}

bool is_opaque(const Operand& operand) {
  const auto* tensor = std::get_if<Value>(&operand);
  return tensor != nullptr && tensor->is_opaque();
}

// Describes an operand that may be either `a` or `b`. An opaque operand comes from a fault, and is
// ignored.
Operand merge_operand_types(const Operand& a, const Operand& b, SymbolId first_inner) {
  if (is_opaque(a) || is_opaque(b)) return is_opaque(a) ? b : a;
  if (a.index() != b.index()) return Unusable();
  if (const auto* list = std::get_if<ops::List>(&a)) {
    return ops::merge_list_types(*list, std::get<ops::List>(b), first_inner);
  }
  return std::holds_alternative<Handle>(a) && a != b ? Unusable() : a;
}

// Thrown to rebuild a loop when the types of its lists turn out to be wider than was assumed.
struct Widened : std::exception {};

}  // namespace

Operands branch_operands(Value index, const std::vector<std::function<Operands()>>& branches) {
  if (index.is_constant() && index.constant().size() == 1 && !branches.empty()) {
    return branches[std::min<uint64_t>(load<int64_t>(index.constant()), branches.size() - 1)]();
  }
  const SymbolId first_inner = index.graph().symbols().count();
  std::optional<Operands> joined;
  std::vector<std::function<Values()>> builders;
  builders.reserve(branches.size());
  for (const auto& build : branches) {
    builders.emplace_back([&] {
      const Operands results = build();
      if (!joined) joined = results;
      if (joined->size() != results.size()) {
        fail(Code::kInvalidOp, "one branch has {} results and another {}", joined->size(),
             results.size());
      }
      for (size_t i = 0; i < results.size(); ++i)
        (*joined)[i] = merge_operand_types((*joined)[i], results[i], first_inner);
      return carriers_of(results, index);
    });
  }
  const Values results = ops::branch(index, builders);
  return with_carriers(*joined, results);
}

Operands loop_operands(Graph& graph, const Operands& first,
                       FunctionRef<Value(const Operands&)> condition,
                       FunctionRef<Operands(const Operands&)> body) {
  if (first.empty()) fail(Code::kInvalidOp, "the loop has no variables");
  const Value filler = ops::zero(graph, DType::kBool);
  const Values carriers = carriers_of(first, filler);
  const SymbolId first_inner = graph.symbols().count();
  const Graph::Mark start = graph.mark();
  Operands assumed = first;
  const auto test = [&](const Values& current) {
    return condition(with_carriers(assumed, current));
  };
  const auto iterate = [&](const Values& current) {
    const Operands next = body(with_carriers(assumed, current));
    if (next.size() != assumed.size()) {
      fail(Code::kInvalidOp, "the loop has {} variables, but its body returns {}", assumed.size(),
           next.size());
    }
    const Operands before = assumed;
    Values results = carriers_of(next, filler);
    for (size_t i = 0; i < next.size(); ++i) {
      if (!is_opaque(assumed[i]))
        assumed[i] = merge_operand_types(assumed[i], next[i], first_inner);
      if (carrier_of(assumed[i], {}) == Value()) results[i] = current[i];
    }
    // No restart is needed in the pass over the initial values: if a list changed there, the loop
    // makes another pass anyway.
    if (assumed != before && current != carriers) throw Widened();
    return results;
  };
  while (true) {
    try {
      const Values last = ops::while_loop(carriers, test, iterate);
      return with_carriers(assumed, last);
    } catch (const Widened&) {
      graph.forget_since(start);
    }
  }
}

}  // namespace trueshape::tensorflow

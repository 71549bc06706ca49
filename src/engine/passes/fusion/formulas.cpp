#include "engine/passes/fusion/formulas.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/ops/math/logic.h"
#include "core/ops/math/unary.h"
#include "engine/passes/tuned/single_ops.h"

namespace trueshape::passes {
namespace {

using cpu::Operation;
using enum cpu::Operation;

template <class Key, size_t kSize>
std::optional<Operation> look_up(const std::pair<Key, Operation> (&table)[kSize], Key key) {
  const auto* entry = std::ranges::find(table, key, &std::pair<Key, Operation>::first);
  return entry == std::end(table) ? std::nullopt : std::optional(entry->second);
}

std::optional<Operation> operation_of(ops::Unary::Function function) {
  using F = ops::Unary::Function;
  static constexpr std::pair<F, Operation> kTable[] = {
      {F::kNeg, kNegate},  {F::kAbs, kAbs},   {F::kSign, kSign},       {F::kNot, kNot},
      {F::kFloor, kFloor}, {F::kCeil, kCeil}, {F::kRound, kRound},     {F::kSqrt, kSqrt},
      {F::kRsqrt, kRsqrt}, {F::kExp, kExp},   {F::kLog, kLog},         {F::kTanh, kTanh},
      {F::kErf, kErf},     {F::kErfc, kErfc}, {F::kSigmoid, kSigmoid}, {F::kSoftplus, kSoftplus},
      {F::kElu, kElu},     {F::kRelu, kRamp}, {F::kRelu6, kRamp}};
  return look_up(kTable, function);
}

std::optional<Operation> operation_of(ops::Binary::Function function) {
  using F = ops::Binary::Function;
  static constexpr std::pair<F, Operation> kTable[] = {
      {F::kAdd, kAdd},     {F::kSub, kSubtract}, {F::kMul, kMultiply}, {F::kDiv, kDivide},
      {F::kMin, kMinimum}, {F::kMax, kMaximum},  {F::kPrelu, kLeaky},  {F::kAnd, kMinimum},
      {F::kOr, kMaximum},  {F::kXor, kNotEqual}};
  return look_up(kTable, function);
}

std::optional<Operation> operation_of(const Node& node) {
  if (const auto* unary = node.as<ops::Unary>()) return operation_of(unary->function);
  if (const auto* binary = node.as<ops::Binary>()) return operation_of(binary->function);
  if (const auto* compare = node.as<ops::Compare>()) {
    constexpr Operation kTests[] = {kEqual, kNotEqual, kLess, kLessEqual};
    return kTests[static_cast<int>(compare->test)];
  }
  if (const auto* cast = node.as<ops::Cast>(); cast && cast->to == DType::kFloat32) return kCopy;
  return node.as<ops::Select>() ? std::optional(kSelect) : std::nullopt;
}

// The exponent, if the node squares or cubes.
std::optional<float> small_power(const Node& node) {
  if (!is_binary(node, ops::Binary::Function::kPow)) return std::nullopt;
  const std::optional<float> exponent = constant_number(node.inputs[1]);
  return exponent == 2 || exponent == 3 ? exponent : std::nullopt;
}

// Builds a formula term by term, merging the patterns that have a step of their own.
class Builder {
 public:
  int term_for(Use use) {
    const auto [entry, is_new] = term_of_value_.try_emplace(use.value().id(), std::ssize(terms_));
    if (is_new) terms_.push_back({.input = use, .number = constant_number(use.value())});
    return entry->second;
  }

  int add(Node& node) { return term_of_value_[node.first_value] = translate(node); }

  CompiledFormula finish(int result, bool keeps_first) {
    // A formula's result is its last step, so a result that is just an input needs a copy step.
    if (terms_[result].input) result = push({kCopy, {result}});
    std::vector<bool> needed(result + 1);
    needed[result] = true;
    needed[0] = needed[0] || keeps_first;
    for (int i = result; i >= 0; --i) {
      for (const int operand : terms_[i].operands) needed[operand] = needed[operand] || needed[i];
    }
    CompiledFormula compiled;
    std::vector<uint8_t> numbers(result + 1);
    for (int i = 0; i <= result; ++i) {
      if (!needed[i] || !terms_[i].input) continue;
      numbers[i] = compiled.formula.inputs++;
      compiled.inputs.push_back(terms_[i].input);
    }
    for (int i = 0; i <= result; ++i) {
      const Term& term = terms_[i];
      if (!needed[i] || term.input) continue;
      numbers[i] = compiled.formula.inputs + compiled.formula.steps.size();
      cpu::Formula::Step step = {term.operation, {}, {term.shift, term.low, term.high, term.scale}};
      // A step ignores its spare operands; repeating the first keeps them from affecting its
      // tiling.
      for (size_t k = 0; k < step.operands.size(); ++k)
        step.operands[k] = numbers[term.operands[k < term.operands.size() ? k : 0]];
      compiled.formula.steps.push_back(step);
    }
    return compiled;
  }

 private:
  // An input or a step.
  struct Term {
    Operation operation = kCopy;
    std::vector<int> operands;
    // The constants of kRamp. The default shift is negative zero, because adding that changes
    // nothing, not even the sign of a zero.
    float shift = -0.0F;
    float low = 0;
    float high = 0;
    float scale = 1;
    Use input;
    std::optional<float> number;
  };

  int push(Term term) {
    terms_.push_back(std::move(term));
    return static_cast<int>(terms_.size()) - 1;
  }

  int translate(Node& node) {
    if (const std::optional<Clamp> bounds = as_clamp(node))
      return clamp(term_for({&node, bounds->input}), *bounds);
    std::vector<int> in(node.inputs.size());
    for (int i = 0; i < std::ssize(in); ++i) in[i] = term_for({&node, i});
    if (const std::optional<float> exponent = small_power(node)) {
      const int square = push({kMultiply, {in[0], in[0]}});
      return exponent == 2 ? square : push({kMultiply, {square, in[0]}});
    }
    const Operation operation = *operation_of(node);
    if (operation == kCopy) return in[0];
    std::optional<Term> merged;
    if (operation == kDivide && terms_[in[1]].number)
      merged = scaled_gate(in[0], 1 / *terms_[in[1]].number);
    for (const int i : {0, 1}) {
      if (!merged && operation == kMultiply) merged = product(in[i], in[1 - i]);
      if (!merged && operation == kAdd) merged = sum(in[i], in[1 - i]);
    }
    return push(merged ? *merged : Term{operation, in});
  }

  int clamp(int x, const Clamp& bounds) {
    Term ramp = {.operation = kRamp, .operands = {x}, .low = bounds.low, .high = bounds.high};
    const Term inner = terms_[x];
    if (inner.operation == kRamp && inner.scale == 1) {
      ramp = inner;
      ramp.low = std::clamp(inner.low, bounds.low, bounds.high);
      ramp.high = std::clamp(inner.high, bounds.low, bounds.high);
    } else if (inner.operation == kAdd && terms_[inner.operands[1]].number) {
      ramp.operands = {inner.operands[0]};
      ramp.shift = *terms_[inner.operands[1]].number;
    }
    return push(ramp);
  }

  // Merges a constant factor into a hard-sigmoid or a hard-swish, whatever its value is.
  std::optional<Term> scaled_gate(int x, float factor) const {
    Term gate = terms_[x];
    const bool is_gate =
        (gate.operation == kRamp || gate.operation == kRampTimes) && gate.shift != 0;
    if (!is_gate || gate.scale != 1 || !std::isnormal(factor)) return std::nullopt;
    gate.scale = factor;
    return gate;
  }

  std::optional<Term> product(int a, int b) const {
    if (terms_[b].number) return scaled_gate(a, *terms_[b].number);
    Term term = terms_[a];
    if (term.operation == kSigmoid && term.operands[0] == b) return Term{kSwish, {b}};
    if (term.operation != kRamp) return std::nullopt;
    term.operation = kRampTimes;
    term.operands.push_back(b);
    return term;
  }

  std::optional<Term> sum(int a, int b) const {
    const Term& term = terms_[a];
    if (term.operation != kMultiply) return std::nullopt;
    return Term{kMultiplyAdd, {term.operands[0], term.operands[1], b}};
  }

  std::vector<Term> terms_;
  std::map<int, int> term_of_value_;
};

}  // namespace

bool fits_in_formula(const Node& node) {
  const auto fits = [](DType dtype) { return dtype == DType::kFloat32 || dtype == DType::kBool; };
  return fits(node.output_info[0].type.dtype) &&
         std::ranges::all_of(node.inputs, [&](Value input) { return fits(input.dtype()); }) &&
         (operation_of(node) || small_power(node));
}

Value converted(Value value, DType to) {
  if (value.dtype() == to) return value;
  TunedOp cast = *tune_cast(value.dtype(), to);
  cast.type = {to, value.shape()};
  return value.graph().add(std::move(cast), {value}).output();
}

CompiledFormula compile_formula(std::span<Node* const> nodes, Use first) {
  Builder builder;
  if (first) builder.term_for(first);
  int result = 0;
  for (Node* node : nodes) result = builder.add(*node);
  return builder.finish(result, static_cast<bool>(first));
}

}  // namespace trueshape::passes

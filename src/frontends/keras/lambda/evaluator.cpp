#include "frontends/keras/lambda/evaluator.h"

#include <algorithm>

#include "frontends/keras/lambda/names.h"
#include "frontends/keras/lambda/operators.h"

namespace trueshape::keras::lambda {
namespace {

// A line such as `a = [a, a]` doubles an object, and makes it deeper.
constexpr size_t kMostCopiedObjects = 200'000;
constexpr int kDeepestObject = 32;

class Evaluator {
 public:
  Evaluator(Tracer& tracer, Objects variables) : tracer_(tracer), values_(std::move(variables)) {}

  Object run(const Syntax& syntax) {
    while (values_.size() < syntax.terms.size()) {
      const Term& term = syntax.terms[values_.size()];
      values_.push_back(value_of(term, operands_of(term)));
      count_copy(values_.back());
      if (depth_of(values_.back()) > kDeepestObject) refuse("nests its lists too deeply");
    }
    return std::move(values_[syntax.result]);
  }

 private:
  using Type = Term::Type;

  void count_copy(const Object& object) {
    copied_ += weight_of(object);
    if (copied_ > kMostCopiedObjects) refuse("makes too large a list");
  }

  Objects operands_of(const Term& term) {
    Objects operands;
    for (const size_t operand : term.operands) {
      const Object& value = values_[operand];
      if (value.is(Kind::kUnknown)) refuse("uses {}", value.text);
      count_copy(value);
      operands.push_back(value);
    }
    return operands;
  }

  Object value_of(const Term& term, Objects operands) {
    switch (term.type) {
      case Type::kConstant:
      case Type::kVariable:
        break;
      case Type::kGlobal:
        return global_named(term.name, tracer_.call().generation());
      case Type::kModule:
        return module_named(term.name);
      case Type::kAttribute:
        return attribute(tracer_, operands[0], term.name);
      case Type::kUnary:
        return unary(tracer_, term.name, operands[0]);
      case Type::kInPlace:
        // That would also change the other variables that refer to it.
        if (operands[0].is(Kind::kList) || operands[0].is(Kind::kArray))
          refuse("changes {} in place", describe(operands[0]));
        [[fallthrough]];
      case Type::kBinary:
        return binary(tracer_, term.name, operands[0], operands[1]);
      case Type::kSubscript:
        return subscript(tracer_, operands[0], operands[1]);
      case Type::kSlice:
        operands.resize(3);
        return sequence(std::move(operands), Kind::kSlice);
      case Type::kTuple:
        return sequence(std::move(operands), Kind::kTuple);
      case Type::kList:
        return sequence(std::move(operands));
      case Type::kUnpacked:
        return unpacked(term, operands[0]);
      case Type::kCall:
        return call_object(tracer_, operands[0],
                           {{operands.begin() + 1, operands.end()}, term.keywords});
    }
    return term.constant;
  }

  Object unpacked(const Term& term, const Object& whole) {
    Objects items = iterate(tracer_, whole);
    if (items.size() != term.count)
      refuse("unpacks {} into {} variables", count_of(std::ssize(items), "item"), term.count);
    return std::move(items[term.index]);
  }

  Tracer& tracer_;
  Objects values_;  // of the terms so far
  size_t copied_ = 0;
};

}  // namespace

Object evaluate(Tracer& tracer, const Syntax& syntax, Objects variables) {
  // An unknown global is reported even if the shapes that come before it are unknown too.
  for (const Term& term : syntax.terms) {
    if (term.type == Term::Type::kGlobal) global_named(term.name, tracer.call().generation());
  }
  return Evaluator(tracer, std::move(variables)).run(syntax);
}

}  // namespace trueshape::keras::lambda

// A function of Python as a list of terms, the same whichever version compiled it.
#pragma once

#include "frontends/keras/lambda/object.h"

namespace trueshape::keras::lambda {

// A term's operands are earlier terms. A local variable is just a term that several others use, so
// the list never grows beyond the bytecode, however large the expression would be as text.
struct Term {
  enum class Type : uint8_t {
    kConstant,
    kVariable,  // a parameter or a captured variable
    kGlobal,
    kModule,  // that the function imports
    kAttribute,
    kUnary,
    kBinary,
    kInPlace,  // `a += b`, whose name is "+"
    kSubscript,
    kSlice,
    kTuple,
    kList,
    kUnpacked,  // item `index` of an operand that must have `count` items
    kCall,      // the first operand is the function
  };

  Type type = Type::kConstant;
  std::string name;  // of a variable, a module or an attribute, or the symbol of an operator
  std::vector<size_t> operands;
  std::vector<std::string> keywords;  // of the last operands of a call
  Object constant;
  size_t index = 0;
  size_t count = 0;

  bool operator==(const Term&) const = default;
};

struct Syntax {
  // In the order of evaluation. The first are the parameters, and then the captured variables.
  // Terms that the result does not need are kept, since a call may have side effects.
  std::vector<Term> terms;
  size_t result = 0;
  size_t positional_count = 0;
  size_t parameter_count = 0;
  size_t captured_count = 0;

  bool operator==(const Syntax&) const = default;
};

}  // namespace trueshape::keras::lambda

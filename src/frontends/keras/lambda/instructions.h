// Decodes the bytecode of each Python into one small set of instructions.
#pragma once

#include "frontends/keras/lambda/marshal.h"

namespace trueshape::keras::lambda {

constexpr Python kOldestPython = 5;
constexpr Python kNewestPython = 13;

// Python keeps a spare slot on the stack under each function that it calls. These instructions do
// not, so a method is an attribute like any other.
enum class Action : uint8_t {
  kPop,
  kCopy,    // pushes the item at this depth, where the top is at 1
  kSwap,    // swaps the top with the item at this depth
  kRotate,  // moves the top down to this depth
  kConstant,
  kLoad,
  kStore,
  kGlobal,
  kAttribute,
  kImport,
  kImportFrom,
  kUnary,
  kBinary,
  kSubscript,
  kSlice,
  kTuple,
  kList,
  kExtend,
  kUnpack,
  kKeywords,       // pops the names of the last arguments of the next call
  kCall,           // with this many arguments
  kCallWithPairs,  // the high byte counts pairs of a name and a value, the low byte other arguments
  kReturn,
  kBranch,
  kOther,  // its argument is the opcode
};

struct Instruction {
  Action action = Action::kOther;
  uint32_t argument = 0;
  std::string_view symbol;  // of an operator: "+", "+=", "<"
};

// The instructions up to the first kReturn, kBranch or kOther. Throws `bad-file` if that Python
// does not write such bytecode.
std::vector<Instruction> decode(const CodeObject& code, Python python);

}  // namespace trueshape::keras::lambda

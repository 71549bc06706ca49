// The opcodes of straight-line code in each version of Python.
#pragma once

#include "frontends/keras/lambda/instructions.h"

namespace trueshape::keras::lambda {

// How an opcode and its argument become instructions.
enum class Form : uint8_t {
  kPlain,             // one instruction, with the opcode's argument
  kFixed,             // one instruction, with the table's argument
  kTwice,             // two of those
  kHalved,            // the lowest bit of the argument concerns only the spare slot of a call
  kIgnored,           // it does nothing that matters here
  kResume,            // it begins every function since Python 3.11
  kExtendedArgument,  // it gives the higher bits of the next argument
  kCaptured,          // its argument counts from the first captured variable
  kNumberedOperator,
  kComparison,
  kIntrinsic,
  kSliceAndSubscript,
  kConstantFirst,  // it pushes a constant before its action
  kKeywordsFirst,  // it pops the names of keywords before its action
  // The argument holds two variables of four bits each. The action applies to the first.
  kThenLoad,
  kThenStore,
};

struct Opcode {
  Python since = 0;
  Python until = 0;  // the last that has it
  uint8_t number = 0;
  Form form = Form::kPlain;
  Action action = Action::kOther;
  uint8_t caches = 0;  // the words of zeros that follow it
  uint8_t argument = 0;
  std::string_view symbol;
};

// Null if the table does not have it.
const Opcode* find_opcode(uint8_t number, Python python);

}  // namespace trueshape::keras::lambda

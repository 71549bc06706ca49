#include "frontends/keras/lambda/opcodes.h"

#include <algorithm>

namespace trueshape::keras::lambda {
namespace {

constexpr Opcode unary_opcode(Python since, Python until, uint8_t number, const char* symbol) {
  return {since, until, number, Form::kPlain, Action::kUnary, 0, 0, symbol};
}

// Up to Python 3.10, each operator has an opcode of its own.
constexpr Opcode binary_opcode(uint8_t number, const char* symbol) {
  return {5, 10, number, Form::kPlain, Action::kBinary, 0, 0, symbol};
}

constexpr Opcode branch_opcode(Python since, Python until, uint8_t number) {
  return {since, until, number, Form::kPlain, Action::kBranch};
}

}  // namespace

const Opcode* find_opcode(uint8_t number, Python python) {
  using enum Action;
  using enum Form;
  static constexpr Opcode kOpcodes[] = {
      {5, 12, 1, kPlain, kPop},             // POP_TOP
      {5, 10, 2, kFixed, kRotate, 0, 2},    // ROT_TWO
      {5, 10, 3, kFixed, kRotate, 0, 3},    // ROT_THREE
      {5, 10, 4, kFixed, kCopy, 0, 1},      // DUP_TOP
      {5, 10, 5, kTwice, kCopy, 0, 2},      // DUP_TOP_TWO
      {8, 10, 6, kFixed, kRotate, 0, 4},    // ROT_FOUR
      {5, 12, 9, kIgnored},                 // NOP
      {5, 10, 25, kPlain, kSubscript},      // BINARY_SUBSCR
      {5, 12, 83, kPlain, kReturn},         // RETURN_VALUE
      {5, 10, 92, kPlain, kUnpack},         // UNPACK_SEQUENCE
      {5, 12, 100, kPlain, kConstant},      // LOAD_CONST
      {5, 12, 102, kPlain, kTuple},         // BUILD_TUPLE
      {5, 12, 103, kPlain, kList},          // BUILD_LIST
      {5, 10, 106, kPlain, kAttribute},     // LOAD_ATTR
      {5, 10, 107, kComparison, kBinary},   // COMPARE_OP
      {5, 12, 108, kPlain, kImport},        // IMPORT_NAME
      {5, 12, 109, kPlain, kImportFrom},    // IMPORT_FROM
      {5, 10, 116, kPlain, kGlobal},        // LOAD_GLOBAL
      {5, 12, 124, kPlain, kLoad},          // LOAD_FAST
      {5, 12, 125, kPlain, kStore},         // STORE_FAST
      {5, 5, 131, kPlain, kCallWithPairs},  // CALL_FUNCTION
      {6, 10, 131, kPlain, kCall},          // CALL_FUNCTION
      {5, 12, 133, kPlain, kSlice},         // BUILD_SLICE
      {5, 10, 136, kCaptured, kLoad},       // LOAD_DEREF
      {6, 10, 141, kKeywordsFirst, kCall},  // CALL_FUNCTION_KW
      {5, 12, 144, kExtendedArgument},      // EXTENDED_ARG
      {7, 10, 160, kPlain, kAttribute},     // LOAD_METHOD
      {7, 10, 161, kPlain, kCall},          // CALL_METHOD
      {9, 12, 162, kPlain, kExtend},        // LIST_EXTEND

      {11, 12, 2, kIgnored},                         // PUSH_NULL
      {11, 11, 25, kPlain, kSubscript, 4},           // BINARY_SUBSCR
      {12, 12, 25, kPlain, kSubscript, 1},           // BINARY_SUBSCR
      {12, 12, 26, kSliceAndSubscript},              // BINARY_SLICE
      {11, 12, 92, kPlain, kUnpack, 1},              // UNPACK_SEQUENCE
      {11, 12, 99, kPlain, kSwap},                   // SWAP
      {11, 11, 106, kPlain, kAttribute, 4},          // LOAD_ATTR
      {12, 12, 106, kHalved, kAttribute, 9},         // LOAD_ATTR
      {11, 11, 107, kComparison, kBinary, 2},        // COMPARE_OP
      {12, 12, 107, kComparison, kBinary, 1},        // COMPARE_OP
      {11, 11, 116, kHalved, kGlobal, 5},            // LOAD_GLOBAL
      {12, 12, 116, kHalved, kGlobal, 4},            // LOAD_GLOBAL
      {11, 12, 120, kPlain, kCopy},                  // COPY
      {12, 12, 121, kConstantFirst, kReturn},        // RETURN_CONST
      {11, 12, 122, kNumberedOperator, kBinary, 1},  // BINARY_OP
      {11, 12, 137, kPlain, kLoad},                  // LOAD_DEREF
      {11, 12, 149, kIgnored},                       // COPY_FREE_VARS
      {11, 12, 151, kResume},                        // RESUME
      {11, 11, 160, kPlain, kAttribute, 10},         // LOAD_METHOD
      {11, 11, 166, kIgnored, kOther, 1},            // PRECALL
      {11, 11, 171, kPlain, kCall, 4},               // CALL
      {12, 12, 171, kPlain, kCall, 3},               // CALL
      {11, 12, 172, kConstantFirst, kKeywords},      // KW_NAMES
      {12, 12, 173, kIntrinsic},                     // CALL_INTRINSIC_1

      {13, 13, 4, kSliceAndSubscript},              // BINARY_SLICE
      {13, 13, 5, kPlain, kSubscript, 1},           // BINARY_SUBSCR
      {13, 13, 30, kIgnored},                       // NOP
      {13, 13, 32, kPlain, kPop},                   // POP_TOP
      {13, 13, 34, kIgnored},                       // PUSH_NULL
      {13, 13, 36, kPlain, kReturn},                // RETURN_VALUE
      {13, 13, 45, kNumberedOperator, kBinary, 1},  // BINARY_OP
      {13, 13, 47, kPlain, kList},                  // BUILD_LIST
      {13, 13, 50, kPlain, kSlice},                 // BUILD_SLICE
      {13, 13, 52, kPlain, kTuple},                 // BUILD_TUPLE
      {13, 13, 53, kPlain, kCall, 3},               // CALL
      {13, 13, 55, kIntrinsic},                     // CALL_INTRINSIC_1
      {13, 13, 57, kKeywordsFirst, kCall},          // CALL_KW
      {13, 13, 58, kComparison, kBinary, 1},        // COMPARE_OP
      {13, 13, 61, kPlain, kCopy},                  // COPY
      {13, 13, 62, kIgnored},                       // COPY_FREE_VARS
      {13, 13, 71, kExtendedArgument},              // EXTENDED_ARG
      {13, 13, 74, kPlain, kImportFrom},            // IMPORT_FROM
      {13, 13, 75, kPlain, kImport},                // IMPORT_NAME
      {13, 13, 81, kPlain, kExtend},                // LIST_EXTEND
      {13, 13, 82, kHalved, kAttribute, 9},         // LOAD_ATTR
      {13, 13, 83, kPlain, kConstant},              // LOAD_CONST
      {13, 13, 84, kPlain, kLoad},                  // LOAD_DEREF
      {13, 13, 85, kPlain, kLoad},                  // LOAD_FAST
      {13, 13, 88, kThenLoad, kLoad},               // LOAD_FAST_LOAD_FAST
      {13, 13, 91, kHalved, kGlobal, 4},            // LOAD_GLOBAL
      {13, 13, 103, kConstantFirst, kReturn},       // RETURN_CONST
      {13, 13, 110, kPlain, kStore},                // STORE_FAST
      {13, 13, 111, kThenLoad, kStore},             // STORE_FAST_LOAD_FAST
      {13, 13, 112, kThenStore, kStore},            // STORE_FAST_STORE_FAST
      {13, 13, 115, kPlain, kSwap},                 // SWAP
      {13, 13, 117, kPlain, kUnpack, 1},            // UNPACK_SEQUENCE
      {13, 13, 149, kResume},                       // RESUME

      // clang-format off
      unary_opcode(5, 11, 10, "+"),
      unary_opcode(5, 12, 11, "-"), unary_opcode(13, 13, 42, "-"),
      unary_opcode(5, 12, 15, "~"), unary_opcode(13, 13, 41, "~"),
      binary_opcode(16, "@"),  binary_opcode(17, "@="),
      binary_opcode(19, "**"), binary_opcode(67, "**="),
      binary_opcode(20, "*"),  binary_opcode(57, "*="),
      binary_opcode(22, "%"),  binary_opcode(59, "%="),
      binary_opcode(23, "+"),  binary_opcode(55, "+="),
      binary_opcode(24, "-"),  binary_opcode(56, "-="),
      binary_opcode(26, "//"), binary_opcode(28, "//="),
      binary_opcode(27, "/"),  binary_opcode(29, "/="),
      binary_opcode(62, "<<"), binary_opcode(75, "<<="),
      binary_opcode(63, ">>"), binary_opcode(76, ">>="),
      binary_opcode(64, "&"),  binary_opcode(77, "&="),
      binary_opcode(65, "^"),  binary_opcode(78, "^="),
      binary_opcode(66, "|"),  binary_opcode(79, "|="),

      // These begin a loop or a condition. They are here only so that a finding can say so.
      branch_opcode(5, 12, 68),   branch_opcode(5, 11, 111),  branch_opcode(5, 11, 112),
      branch_opcode(5, 12, 114),  branch_opcode(5, 12, 115),  branch_opcode(9, 12, 117),
      branch_opcode(5, 7, 120),   branch_opcode(11, 12, 128), branch_opcode(11, 12, 129),
      branch_opcode(13, 13, 19),  branch_opcode(13, 13, 40),  branch_opcode(13, 13, 76),
      branch_opcode(13, 13, 97),  branch_opcode(13, 13, 98),  branch_opcode(13, 13, 99),
      branch_opcode(13, 13, 100),
      // clang-format on
  };
  const Opcode* found = std::ranges::find_if(kOpcodes, [&](const Opcode& opcode) {
    return opcode.number == number && opcode.since <= python && python <= opcode.until;
  });
  return found == std::end(kOpcodes) ? nullptr : found;
}

}  // namespace trueshape::keras::lambda

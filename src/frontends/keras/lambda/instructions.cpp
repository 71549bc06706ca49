#include "frontends/keras/lambda/instructions.h"

#include "frontends/keras/lambda/opcodes.h"

namespace trueshape::keras::lambda {
namespace {

// By their numbers in the bytecode.
constexpr std::string_view kComparisons[] = {"<", "<=", "==", "!=", ">", ">="};
constexpr std::string_view kNumberedOperators[] = {
    "+",  "&",  "//",  "<<",  "@",  "*",  "%",  "|",  "**",  ">>",  "-",  "/",  "^",
    "+=", "&=", "//=", "<<=", "@=", "*=", "%=", "|=", "**=", ">>=", "-=", "/=", "^="};
constexpr uint32_t kIntrinsicPlus = 5;
// In Python 3.5, only the opcodes from this one on have an argument, which takes two bytes.
constexpr uint8_t kFirstWithArgument = 90;

class Decoder {
 public:
  Decoder(const CodeObject& code, Python python)
      : reader_(Bytes("the bytecode", code.bytecode)),
        python_(python),
        first_captured_(code.variables.size() - code.captured_count),
        has_begun_(python < 11) {}

  std::vector<Instruction> decode() {
    // kReturn, kBranch and kOther are the last of the actions.
    while (decoded_.empty() || decoded_.back().action < Action::kReturn) decode_next();
    return std::move(decoded_);
  }

 private:
  [[noreturn]] void reject() const { reader_.bytes().fail("it is not of Python 3.{}", python_); }

  void decode_next() {
    const auto number = reader_.read<uint8_t>();
    const size_t width = python_ > 5 ? 1 : number >= kFirstWithArgument ? 2 : 0;
    const uint64_t low_bits = width == 0 ? 0 : reader_.read_unsigned(width);
    const uint64_t argument = std::exchange(high_bits_, 0) << (8 * width) | low_bits;
    // No version has an instruction 0, but that is what the caches of another version look like.
    if (number == 0 || argument > UINT16_MAX) reject();
    const Opcode* opcode = find_opcode(number, python_);
    if (!opcode) {
      add(Action::kOther, number);
      return;
    }
    for (int i = 0; i < opcode->caches; ++i) {
      if (reader_.read<uint16_t>() != 0) reject();
    }
    translate(*opcode, static_cast<uint32_t>(argument));
  }

  void translate(const Opcode& opcode, uint32_t argument) {
    const Action action = opcode.action;
    switch (opcode.form) {
      case Form::kPlain:
        add(action, argument, opcode.symbol);
        break;
      case Form::kTwice:
        add(action, opcode.argument);
        [[fallthrough]];
      case Form::kFixed:
        add(action, opcode.argument);
        break;
      case Form::kHalved:
        add(action, argument / 2);
        break;
      case Form::kIgnored:
        break;
      case Form::kResume:
        has_begun_ = true;
        break;
      case Form::kExtendedArgument:
        high_bits_ = argument;
        break;
      case Form::kCaptured:
        add(action, first_captured_ + argument);
        break;
      case Form::kNumberedOperator:
        if (argument >= std::size(kNumberedOperators)) reject();
        add(action, 0, kNumberedOperators[argument]);
        break;
      case Form::kComparison:
        add_comparison(argument);
        break;
      case Form::kIntrinsic:
        add(argument == kIntrinsicPlus ? Action::kUnary : Action::kOther, opcode.number, "+");
        break;
      case Form::kSliceAndSubscript:
        add(Action::kSlice, 2);
        add(Action::kSubscript);
        break;
      case Form::kConstantFirst:
        add(Action::kConstant, argument);
        add(action);
        break;
      case Form::kKeywordsFirst:
        add(Action::kKeywords);
        add(action, argument);
        break;
      case Form::kThenLoad:
        add(action, argument / 16);
        add(Action::kLoad, argument % 16);
        break;
      case Form::kThenStore:
        add(action, argument / 16);
        add(Action::kStore, argument % 16);
        break;
    }
  }

  // Since Python 3.12, the low bits are hints for the interpreter. Python 3.13 has one more, which
  // asks for the result as a condition. Up to Python 3.8, `in` and `is` are comparisons too.
  void add_comparison(uint32_t argument) {
    const uint32_t number = argument >> (python_ == 13 ? 5 : python_ == 12 ? 4 : 0);
    const bool is_condition = python_ == 13 && (argument & 16) != 0;
    if (is_condition || number >= std::size(kComparisons)) {
      add(Action::kBranch);
    } else {
      add(Action::kBinary, 0, kComparisons[number]);
    }
  }

  void add(Action action, uint32_t argument = 0, std::string_view symbol = {}) {
    if (!has_begun_) reject();
    decoded_.push_back({action, argument, symbol});
  }

  ByteReader reader_;
  Python python_;
  size_t first_captured_;
  bool has_begun_;
  uint64_t high_bits_ = 0;
  std::vector<Instruction> decoded_;
};

}  // namespace

std::vector<Instruction> decode(const CodeObject& code, Python python) {
  return Decoder(code, python).decode();
}

}  // namespace trueshape::keras::lambda

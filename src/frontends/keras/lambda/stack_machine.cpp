#include "frontends/keras/lambda/stack_machine.h"

#include <algorithm>
#include <optional>

#include "core/base/word_list.h"
#include "frontends/keras/lambda/instructions.h"

namespace trueshape::keras::lambda {
namespace {

// Both are far beyond what a person writes in a Lambda.
constexpr size_t kLongestCode = 100'000;
constexpr size_t kMostTerms = 2'000;

class StackMachine {
 public:
  explicit StackMachine(const CodeObject& code)
      : code_(code), variables_(code.variables.size()), constants_(code.constants.size()) {
    syntax_.positional_count = code.positional_count;
    syntax_.parameter_count = code.parameter_count;
    syntax_.captured_count = code.captured_count;
    for (size_t i = 0; i < variables_.size(); ++i) {
      if (i < code.parameter_count || i + code.captured_count >= variables_.size())
        variables_[i] = add({Type::kVariable, code.variables[i]});
    }
  }

  // `done` counts the instructions that it has followed.
  Syntax run(const std::vector<Instruction>& instructions, size_t& done) {
    for (const Instruction& instruction : instructions) {
      follow(instruction);
      ++done;
    }
    if (!stack_.empty()) reject();
    return std::move(syntax_);
  }

 private:
  using Type = Term::Type;

  [[noreturn]] static void reject() { fail(Code::kBadFile, "the bytecode is not valid"); }

  template <class Items>
  static auto& item_at(Items& items, size_t index) {
    if (index >= items.size()) reject();
    return items[index];
  }

  void follow(const Instruction& instruction) {
    const auto& [action, argument, symbol] = instruction;
    switch (action) {
      case Action::kPop:
        pop(1);
        break;
      case Action::kCopy:
        stack_.push_back(size_t{*at_depth(argument)});
        break;
      case Action::kSwap:
        std::iter_swap(at_depth(argument), at_depth(1));
        break;
      case Action::kRotate:
        std::rotate(at_depth(argument), at_depth(1), stack_.end());
        break;
      case Action::kConstant:
        push_constant(argument);
        break;
      case Action::kLoad:
        push_variable(argument);
        break;
      case Action::kStore:
        item_at(variables_, argument) = pop(1).front();
        break;
      case Action::kGlobal:
        push({Type::kGlobal, item_at(code_.names, argument)});
        break;
      case Action::kAttribute:
        push({Type::kAttribute, item_at(code_.names, argument), pop(1)});
        break;
      case Action::kImport:
        push_module(item_at(code_.names, argument));
        break;
      case Action::kImportFrom:
        push({Type::kAttribute, item_at(code_.names, argument), {*at_depth(1)}});
        break;
      case Action::kUnary:
        push({Type::kUnary, std::string(symbol), pop(1)});
        break;
      case Action::kBinary:
        push_binary(symbol);
        break;
      case Action::kSubscript:
        push({Type::kSubscript, "", pop(2)});
        break;
      case Action::kSlice:
        if (argument != 2 && argument != 3) reject();
        push({Type::kSlice, "", pop(argument)});
        break;
      case Action::kTuple:
        push({Type::kTuple, "", pop(argument)});
        break;
      case Action::kList:
        push({Type::kList, "", pop(argument)});
        break;
      case Action::kExtend:
        push_constant_list(argument);
        break;
      case Action::kUnpack:
        push_items(argument);
        break;
      case Action::kKeywords:
        pop_keywords();
        break;
      case Action::kCall:
        push_call(pop(argument + 1));
        break;
      case Action::kCallWithPairs:
        push_call_with_pairs(argument % 256, argument / 256);
        break;
      case Action::kReturn:
        syntax_.result = pop(1).front();
        break;
      case Action::kBranch:
        refuse("has a condition or a loop");
      case Action::kOther:
        refuse("has more than arithmetic, indexing and plain calls (opcode {})", argument);
    }
  }

  size_t add(Term term) {
    if (syntax_.terms.size() == kMostTerms) refuse("has over {} terms", kMostTerms);
    syntax_.terms.push_back(std::move(term));
    return syntax_.terms.size() - 1;
  }

  void push(Term term) { stack_.push_back(add(std::move(term))); }

  std::vector<size_t>::iterator at_depth(size_t depth) {
    if (depth == 0 || depth > stack_.size()) reject();
    return stack_.end() - static_cast<std::ptrdiff_t>(depth);
  }

  // The deepest comes first.
  std::vector<size_t> pop(size_t count) {
    if (count == 0) return {};
    std::vector<size_t> popped(at_depth(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return popped;
  }

  const Object& constant_of(size_t term) const {
    if (syntax_.terms[term].type != Type::kConstant) reject();
    return syntax_.terms[term].constant;
  }

  void push_constant(size_t index) {
    std::optional<size_t>& term = item_at(constants_, index);
    if (!term) term = add({.constant = code_.constants[index]});
    stack_.push_back(*term);
  }

  void push_variable(size_t index) {
    const std::optional<size_t> term = item_at(variables_, index);
    if (!term) reject();
    stack_.push_back(*term);
  }

  // `import a.b` gives `a`, and `from a.b import c` gives `a.b`.
  void push_module(const std::string& name) {
    const std::vector<size_t> level_and_names = pop(2);
    if (constant_of(level_and_names[0]) != integer(0)) refuse("has a relative import");
    const bool is_whole = !constant_of(level_and_names[1]).is_none();
    push({Type::kModule, is_whole ? name : name.substr(0, name.find('.'))});
  }

  void push_binary(std::string_view symbol) {
    const bool is_in_place = symbol.ends_with('=') && !is_among(symbol, "<= == != >=");
    if (is_in_place) symbol.remove_suffix(1);
    push({is_in_place ? Type::kInPlace : Type::kBinary, std::string(symbol), pop(2)});
  }

  // Since Python 3.9, `[1, 2, 3]` is an empty list that is extended by a constant tuple.
  void push_constant_list(size_t depth) {
    const std::vector<size_t> operands = pop(2);
    const bool is_literal = depth == 1 && syntax_.terms[operands[0]] == Term{Type::kList} &&
                            syntax_.terms[operands[1]].constant.is(Kind::kTuple);
    if (!is_literal) refuse("unpacks a sequence with `*`");
    Term list{Type::kList};
    for (Object& item : Objects(constant_of(operands[1]).items))
      list.operands.push_back(add({.constant = std::move(item)}));
    push(std::move(list));
  }

  void push_items(size_t count) {
    if (count == 0) reject();
    const std::vector<size_t> whole = pop(1);
    for (size_t index = count; index-- > 0;)
      push({.type = Type::kUnpacked, .operands = whole, .index = index, .count = count});
  }

  void add_keyword(const Object& name) {
    constexpr size_t kLongestKeyword = 100;
    if (!name.is(Kind::kText) || name.text.size() > kLongestKeyword) reject();
    keywords_.push_back(name.text);
  }

  void pop_keywords() {
    const Object& names = constant_of(pop(1).front());
    if (!names.is(Kind::kTuple) || !keywords_.empty()) reject();
    for (const Object& name : names.items) add_keyword(name);
  }

  void push_call(std::vector<size_t> operands) {
    if (keywords_.size() >= operands.size()) reject();
    push({Type::kCall, "", std::move(operands), std::exchange(keywords_, {})});
  }

  void push_call_with_pairs(size_t positional, size_t pairs) {
    const std::vector<size_t> named = pop(2 * pairs);
    std::vector<size_t> operands = pop(positional + 1);
    for (size_t i = 0; i < named.size(); i += 2) {
      add_keyword(constant_of(named[i]));
      operands.push_back(named[i + 1]);
    }
    push_call(std::move(operands));
  }

  const CodeObject& code_;
  Syntax syntax_;
  std::vector<size_t> stack_;
  // The term of each variable that has a value, and of each constant that has been used.
  std::vector<std::optional<size_t>> variables_;
  std::vector<std::optional<size_t>> constants_;
  std::vector<std::string> keywords_;  // of the next call
};

}  // namespace

Syntax read_syntax(const Bytes& marshalled) {
  if (marshalled.size() > kLongestCode) refuse("has over {} bytes of code", kLongestCode);
  std::optional<Syntax> agreed;
  Python agreed_by = 0;
  // The version that gets furthest is the likeliest, so its reason is the one to give.
  std::optional<Finding> refusal;
  size_t furthest = 0;
  for (Python python = kOldestPython; python <= kNewestPython; ++python) {
    size_t done = 0;
    Syntax syntax;
    try {
      const CodeObject code = unmarshal(marshalled, python);
      syntax = StackMachine(code).run(decode(code, python), done);
    } catch (const Error& error) {
      if (error.finding().code == Code::kUnsupportedOp && (!refusal || done > furthest)) {
        refusal = error.finding();
        furthest = done;
      }
      continue;
    }
    if (agreed && *agreed != syntax)
      refuse("means one thing in Python 3.{} and another in Python 3.{}", agreed_by, python);
    agreed = std::move(syntax);
    agreed_by = python;
  }
  if (agreed) return std::move(*agreed);
  if (refusal) throw Error(std::move(*refusal));
  refuse("is damaged, or is not the bytecode of Python 3.{} to 3.{}", kOldestPython, kNewestPython);
}

}  // namespace trueshape::keras::lambda

#include "frontends/keras/lambda/printer.h"

#include <algorithm>
#include <cmath>

#include "core/base/word_list.h"

namespace trueshape::keras::lambda {
namespace {

// Each use of a local variable repeats its text, which could double the length at each line.
constexpr size_t kLongestText = 500;

// Python's binary operators, from the loosest to the tightest.
constexpr std::string_view kLevels[] = {"< <= == != > >=", "|",   "^",         "&",
                                        "<< >>",           "+ -", "* @ / // %"};
constexpr int kComparisonLevel = 0;
constexpr int kUnaryLevel = std::size(kLevels);
constexpr int kPowerLevel = kUnaryLevel + 1;
constexpr int kAtomLevel = kPowerLevel + 1;

std::string shortened(std::string text) {
  if (text.size() <= kLongestText) return text;
  return text.substr(0, kLongestText) + "...";
}

std::string listed(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) {
    if (text.size() > kLongestText) break;
    text += (&item == items.data() ? "" : ", ") + item;
  }
  return text;
}

std::string bracketed(const std::vector<std::string>& items, bool is_tuple) {
  if (!is_tuple) return fmt::format("[{}]", listed(items));
  return fmt::format("({}{})", listed(items), items.size() == 1 ? "," : "");
}

std::string literal_text(const Object& object) {
  std::vector<std::string> items;
  items.reserve(object.items.size());
  for (const Object& item : object.items) items.push_back(literal_text(item));
  switch (object.kind) {
    case Kind::kNone:
      return "None";
    case Kind::kEllipsis:
      return "...";
    case Kind::kBool:
      return object.integer != 0 ? "True" : "False";
    case Kind::kInteger:
      return fmt::to_string(object.integer);
    case Kind::kReal: {
      const std::string digits = fmt::to_string(object.real);
      return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
    }
    case Kind::kText:
      return Json(object.text).dump();
    case Kind::kTuple:
    case Kind::kList:
      return bracketed(items, object.is(Kind::kTuple));
    case Kind::kArray:
      return fmt::format("np.array({})", bracketed(items, false));
    default:
      return fmt::format("<{}>", describe(object));
  }
}

class Printer {
 public:
  explicit Printer(const Syntax& syntax) : terms_(syntax.terms) {
    for (const Term& term : terms_) {
      Phrase phrase = phrase_of(term);
      phrases_.push_back({shortened(std::move(phrase.text)), phrase.level});
    }
  }

  // The term's text, in parentheses unless it binds at least as tightly as `level`.
  std::string text_of(size_t term, int level = kComparisonLevel) const {
    const Phrase& phrase = phrases_[term];
    return phrase.level >= level ? phrase.text : fmt::format("({})", phrase.text);
  }

 private:
  using Type = Term::Type;

  struct Phrase {
    std::string text;
    int level = kAtomLevel;
  };

  Phrase phrase_of(const Term& term) const {
    const auto first = [&] { return text_of(term.operands.front(), kAtomLevel); };
    switch (term.type) {
      case Type::kConstant: {
        const std::string text = literal_text(term.constant);
        return {text, text.starts_with('-') ? kUnaryLevel : kAtomLevel};
      }
      case Type::kVariable:
      case Type::kGlobal:
      case Type::kModule:
        break;
      case Type::kAttribute:
        return {fmt::format("{}.{}", first(), term.name)};
      case Type::kUnary:
        return {term.name + text_of(term.operands[0], kUnaryLevel), kUnaryLevel};
      case Type::kBinary:
      case Type::kInPlace:
        return binary_phrase(term);
      case Type::kSubscript:
        return {fmt::format("{}[{}]", first(), key_text(term.operands[1]))};
      case Type::kSlice:
        return {slice_text(term)};
      case Type::kTuple:
      case Type::kList:
        return {bracketed(texts_of(term.operands), term.type == Type::kTuple)};
      case Type::kUnpacked:
        return {fmt::format("{}[{}]", first(), term.index)};
      case Type::kCall:
        return {fmt::format("{}({})", first(), arguments_text(term))};
    }
    return {term.name};
  }

  Phrase binary_phrase(const Term& term) const {
    const auto joined = [&](int left, int right) {
      return fmt::format("{} {} {}", text_of(term.operands[0], left), term.name,
                         text_of(term.operands[1], right));
    };
    if (term.name == "**") return {joined(kAtomLevel, kUnaryLevel), kPowerLevel};
    int level = 0;
    while (!is_among(term.name, kLevels[level])) ++level;
    // Without parentheses, `(a < b) < c` would be a chain of comparisons.
    return {joined(level == kComparisonLevel ? level + 1 : level, level + 1), level};
  }

  std::vector<std::string> texts_of(std::span<const size_t> terms) const {
    std::vector<std::string> texts;
    for (const size_t term : terms) texts.push_back(text_of(term));
    return texts;
  }

  std::string key_text(size_t key) const {
    const Term& term = terms_[key];
    const size_t entries =
        term.type == Type::kTuple ? term.operands.size() : term.constant.items.size();
    const std::string text = text_of(key);
    return entries > 1 ? text.substr(1, text.size() - 2) : text;
  }

  std::string slice_text(const Term& term) const {
    std::vector<std::string> bounds = texts_of(term.operands);
    std::ranges::replace(bounds, std::string("None"), std::string());
    return fmt::to_string(fmt::join(bounds, ":"));
  }

  std::string arguments_text(const Term& call) const {
    std::vector<std::string> texts = texts_of(std::span(call.operands).subspan(1));
    const size_t positional = texts.size() - call.keywords.size();
    for (size_t i = 0; i < call.keywords.size(); ++i)
      texts[positional + i].insert(0, call.keywords[i] + '=');
    return listed(texts);
  }

  const std::vector<Term>& terms_;
  std::vector<Phrase> phrases_;
};

}  // namespace

std::string to_python(const SavedFunction& function) {
  std::vector<std::string> parameters;
  for (const std::optional<Object>& value : function.values) {
    const std::string& name = function.syntax.terms[parameters.size()].name;
    parameters.push_back(value ? fmt::format("{}={}", name, literal_text(*value)) : name);
  }
  return fmt::format("lambda {}: {}", shortened(listed(parameters)),
                     Printer(function.syntax).text_of(function.syntax.result));
}

}  // namespace trueshape::keras::lambda

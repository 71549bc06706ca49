// The text format, as in .pbtxt files.
#include <algorithm>
#include <cctype>
#include <charconv>

#include "io/containers/protobuf/text_formats.h"

namespace trueshape::protobuf {
namespace {

bool is_word_character(unsigned char c) {
  return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-' || c == '+' || c == '/';
}

void skip_blanks(std::string_view& text) {
  while (!text.empty() &&
         (std::isspace(static_cast<unsigned char>(text[0])) != 0 || text[0] == '#')) {
    text.remove_prefix(text[0] == '#' ? std::min(text.find('\n'), text.size()) : 1);
  }
}

std::string_view take_word(std::string_view& text) {
  skip_blanks(text);
  const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_word_character));
  text.remove_prefix(word.size());
  return word;
}

class Parser {
 public:
  explicit Parser(const Bytes& file) : file_(file), rest_(file.view()) {}

  // Reads fields up to `closer`, which is NUL for the end of the file.
  Message read_fields(const Type& type, char closer, int depth) {
    if (depth > kMaxDepth) reject("messages are nested too deeply");
    Message message(type);
    while (closer == '\0' ? peek() != '\0' : !accept(closer)) {
      if (accept('[')) {
        read_any(message, depth);
      } else {
        read_field(message, depth);
      }
      if (!accept(',')) accept(';');
    }
    if (closer == '\0' && !rest_.empty()) reject("a field's name is expected");
    return message;
  }

 private:
  [[noreturn]] void reject(std::string_view fault) const {
    if (rest_.empty()) file_.fail("cut short: {}", fault);
    const auto line =
        std::ranges::count(file_.view().substr(0, file_.size() - rest_.size()), '\n') + 1;
    file_.fail("line {}: {}", line, fault);
  }

  char peek() {
    skip_blanks(rest_);
    return rest_.empty() ? '\0' : rest_[0];
  }

  bool accept(char symbol) {
    if (peek() != symbol) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char symbol) {
    if (!accept(symbol)) reject(fmt::format("`{}` is expected", symbol));
  }

  void read_field(Message& message, int depth) {
    const std::string_view name = take_word(rest_);
    if (name.empty()) reject("a field's name is expected");
    const FieldType* field = message.type().find(name);
    if (!field) reject(fmt::format("a {} has no field `{}`", message.type().name, name));
    accept(':');
    if (!accept('[')) {
      read_value(message, *field, depth);
      return;
    }
    for (bool first = true; !accept(']'); first = false) {
      if (!first) expect(',');
      read_value(message, *field, depth);
    }
  }

  // An Any may spell out its contents: [type.googleapis.com/package.Name] { ... }
  void read_any(Message& any, int depth) {
    const std::string_view url = take_word(rest_);
    const Type* type = any.type().schema->find(url.substr(url.rfind('.') + 1));
    if (!type || any.type().name != "Any") reject(fmt::format("`{}` is an unknown type", url));
    expect(']');
    accept(':');
    any.add("type_url", std::string(url)).add("value", read_message(*type, depth));
  }

  Message read_message(const Type& type, int depth) {
    if (accept('<')) return read_fields(type, '>', depth + 1);
    expect('{');
    return read_fields(type, '}', depth + 1);
  }

  void read_value(Message& message, const FieldType& field, int depth) {
    if (field.kind >= Kind::kString) {
      std::string value =
          field.kind == Kind::kMessage ? read_message(*field.type, depth).encode() : read_strings();
      message.add(field.name, Bytes(std::string(file_.file_name()), std::move(value)));
      return;
    }
    const std::string_view word = take_word(rest_);
    const bool is_real = field.kind >= Kind::kFloat;
    if (const auto real = is_real ? parse_real(word) : std::nullopt) {
      message.add_real(field.name, *real);
    } else if (const auto integer = is_real ? std::nullopt : parse_integer(field, word)) {
      message.add_integer(field.name, *integer);
    } else {
      reject(fmt::format("`{}` is no value for `{}`", word, field.name));
    }
  }

  // Strings that follow each other are joined.
  std::string read_strings() {
    if (peek() != '"' && peek() != '\'') reject("a string is expected");
    std::string value;
    while (peek() == '"' || peek() == '\'') {
      const char quote = take_character();
      for (char c = take_character(); c != quote; c = take_character()) {
        value += c == '\\' ? take_escape() : c;
      }
    }
    return value;
  }

  char take_character() {
    if (rest_.empty()) reject("a string never ends");
    const char c = rest_[0];
    rest_.remove_prefix(1);
    return c;
  }

  char take_escape() {
    const bool hexadecimal = rest_.starts_with('x');
    if (hexadecimal) rest_.remove_prefix(1);
    const char* first = std::to_address(rest_.begin());
    const char* last = first + std::min<size_t>(rest_.size(), hexadecimal ? 2 : 3);
    unsigned code = 0;
    const auto digits = std::from_chars(first, last, code, hexadecimal ? 16 : 8);
    if (digits.ec == std::errc()) {
      rest_.remove_prefix(digits.ptr - first);
      return static_cast<char>(code);
    }
    const size_t index = std::string_view("abfnrtv\\'\"?").find(take_character());
    if (hexadecimal || index == std::string_view::npos) reject("a string has an unknown escape");
    return "\a\b\f\n\r\t\v\\'\"?"[index];
  }

  const Bytes& file_;
  std::string_view rest_;
};

std::string in_quotes(std::string_view bytes) {
  std::string out = "\"";
  for (const unsigned char c : bytes) {
    if (c == '"' || c == '\\') out += '\\';
    if (c >= ' ' && c <= '~') {
      out += static_cast<char>(c);
    } else {
      fmt::format_to(std::back_inserter(out), "\\{:03o}", c);
    }
  }
  return out + '"';
}

void print(const Message& message, int depth, std::string& out) {
  if (depth > kMaxDepth) fail(Code::kBadFile, "messages are nested too deeply");
  const std::string indent(size_t{2} * depth, ' ');
  for (const FieldType& field : message.type().fields) {
    const auto line = [&](const std::string& value) {
      out += fmt::format("{}{}: {}\n", indent, field.name, value);
    };
    if (field.kind == Kind::kMessage) {
      for (const Message& child : message.messages(field.name)) {
        out += fmt::format("{}{} {{\n", indent, field.name);
        print(child, depth + 1, out);
        out += indent + "}\n";
      }
    } else if (field.kind >= Kind::kString) {
      for (const Bytes& value : message.all_bytes(field.name)) line(in_quotes(value.view()));
    } else if (field.kind >= Kind::kFloat) {
      for (const double value : message.reals(field.name)) {
        line(field.kind == Kind::kFloat ? fmt::to_string(static_cast<float>(value))
                                        : fmt::to_string(value));
      }
    } else {
      for (const int64_t value : message.integers(field.name)) line(spell_integer(field, value));
    }
  }
}

}  // namespace

Message from_text(const Type& type, const Bytes& text) {
  return Parser(text).read_fields(type, '\0', 0);
}

std::string to_text(const Message& message) {
  std::string out;
  print(message, 0, out);
  return out;
}

std::string_view first_field_name(std::string_view text) {
  const std::string_view name = take_word(text);
  skip_blanks(text);
  return text.find_first_of(":{<") == 0 ? name : std::string_view();
}

}  // namespace trueshape::protobuf

// Json to and from text.

#include <cmath>
#include <limits>

#include <nlohmann/json.hpp>

#include "core/base/borrowed_files.h"
#include "io/containers/json.h"

namespace trueshape {
namespace {

constexpr size_t kDeepestNesting = 256;

// Python writes these words for numbers that JSON cannot express. They are replaced before parsing
// by literals that no program writes, which TreeBuilder recognises by their spelling.
struct Spelling {
  std::string_view word;
  std::string_view stand_in;
  double value;
};
constexpr std::array<Spelling, 3> kPythonNumbers = {{
    {"NaN", "0E-0001", std::numeric_limits<double>::quiet_NaN()},
    {"-Infinity", "0E-0002", -std::numeric_limits<double>::infinity()},
    {"Infinity", "0E-0003", std::numeric_limits<double>::infinity()},
}};

std::string without_python_numbers(std::string_view text) {
  std::string result;
  bool quoted = false;
  while (!text.empty()) {
    const auto number = std::ranges::find_if(
        kPythonNumbers, [&](const Spelling& n) { return !quoted && text.starts_with(n.word); });
    const bool replaced = number != kPythonNumbers.end();
    const size_t length = replaced ? number->word.size() : text[0] == '\\' ? 2 : 1;
    result += replaced ? number->stand_in : text.substr(0, length);
    quoted = quoted != (text[0] == '"');
    text.remove_prefix(std::min(length, text.size()));
  }
  return result;
}

// Receives nlohmann's SAX events.
class TreeBuilder {
 public:
  explicit TreeBuilder(const Bytes& file) : file_(file) {}

  Json take() { return std::move(root_); }

  bool null() { return put(nullptr); }
  bool boolean(bool value) { return put(value); }
  bool number_integer(int64_t value) { return put(value); }
  bool number_unsigned(uint64_t value) {
    return std::in_range<int64_t>(value) ? put(value) : put(static_cast<double>(value));
  }
  bool number_float(double value, const std::string& spelling) {
    const auto number = std::ranges::find(kPythonNumbers, spelling, &Spelling::stand_in);
    return put(number == kPythonNumbers.end() ? value : number->value);
  }
  bool string(std::string& value) { return put(value); }
  static bool binary(nlohmann::json::binary_t&) { return false; }
  bool key(std::string& name) {
    open_.back()->as_object().emplace_back(name, Json());
    return true;
  }
  bool start_object(size_t) { return open(Json::Object()); }
  bool start_array(size_t) { return open(Json::Array()); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  bool parse_error(size_t, const std::string&, const std::exception& error) {
    const std::string_view reason = error.what();
    file_.fail("not valid JSON: {}", reason.substr(reason.find("] ") + 2, 200));
  }

 private:
  Json& next_place() {
    if (open_.empty()) return root_;
    Json& parent = *open_.back();
    return parent.is_array() ? parent.as_array().emplace_back() : parent.as_object().back().second;
  }
  bool put(Json value) {
    next_place() = std::move(value);
    return true;
  }
  bool open(Json container) {
    if (open_.size() == kDeepestNesting) {
      file_.fail("JSON is nested more than {} levels deep", kDeepestNesting);
    }
    open_.push_back(&(next_place() = std::move(container)));
    return true;
  }
  bool close() {
    open_.pop_back();
    return true;
  }

  const Bytes& file_;
  Json root_;
  std::vector<Json*> open_;
};

std::string spell_real(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
  // Python tells 1.0 from 1, and so do some Keras arguments.
  const std::string text = fmt::to_string(value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string quote(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

void write(const Json& json, int indent, int depth, std::string& out);

template <class Items, class WriteItem>
void write_items(const Items& items, std::string_view brackets, int indent, int depth,
                 std::string& out, const WriteItem& write_item) {
  const auto new_line = [&](int level) {
    if (indent > 0) out.append("\n").append(indent * level, ' ');
  };
  out += brackets[0];
  for (const auto& item : items) {
    if (&item != items.data()) out += indent > 0 ? "," : ", ";
    new_line(depth + 1);
    write_item(item);
  }
  if (!items.empty()) new_line(depth);
  out += brackets[1];
}

void write(const Json& json, int indent, int depth, std::string& out) {
  if (json.is_array()) {
    write_items(json.as_array(), "[]", indent, depth, out,
                [&](const Json& item) { write(item, indent, depth + 1, out); });
  } else if (json.is_object()) {
    write_items(json.as_object(), "{}", indent, depth, out, [&](const auto& member) {
      out.append(quote(member.first)).append(": ");
      write(member.second, indent, depth + 1, out);
    });
  } else if (json.is_string()) {
    out += quote(json.as_string());
  } else if (json.is_number()) {
    out += json.is_integer() ? fmt::to_string(json.as_integer()) : spell_real(json.as_number());
  } else {
    out += json.is_null() ? "null" : json.as_bool() ? "true" : "false";
  }
}

}  // namespace

Json Json::parse(const Bytes& text) {
  verify_before_use(text);
  std::string_view source = text.view();
  std::string respelled;
  if (source.find("NaN") != std::string::npos || source.find("Infinity") != std::string::npos) {
    source = respelled = without_python_numbers(source);
  }
  TreeBuilder builder(text);
  nlohmann::json::sax_parse(source, &builder);
  return builder.take();
}

std::string Json::dump(int indent) const {
  std::string out;
  write(*this, indent, 0, out);
  return out;
}

}  // namespace trueshape

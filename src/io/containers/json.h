// JSON documents. A small value type of our own keeps nlohmann's parser, which takes seconds to
// compile, inside one file, and turns a value of the wrong kind into a finding.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "core/base/bytes.h"

namespace trueshape {

class Json {
 public:
  using Array = std::vector<Json>;
  // Members keep their order, so a document that is written back looks as it did.
  using Object = std::vector<std::pair<std::string, Json>>;

  Json();
  Json(std::nullptr_t) : Json() {}
  Json(bool value);
  Json(int64_t value);
  template <std::integral T>
  Json(T value) : Json(static_cast<int64_t>(value)) {}
  Json(double value);
  Json(std::string value);
  Json(std::string_view value) : Json(std::string(value)) {}
  Json(const char* value) : Json(std::string(value)) {}
  Json(Array value);
  Json(Object value);
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  // Also takes the NaN and Infinity that Python writes, and a byte-order mark.
  static Json parse(const Bytes& text);
  // On one line, or indented by `indent` spaces a level. Bytes that are not UTF-8 become U+FFFD.
  std::string dump(int indent = 0) const;

  bool is_null() const { return holds<std::monostate>(); }
  bool is_bool() const { return holds<bool>(); }
  bool is_integer() const { return holds<int64_t>(); }
  bool is_number() const { return is_integer() || holds<double>(); }
  bool is_string() const { return holds<std::string>(); }
  bool is_array() const { return holds<Array>(); }
  bool is_object() const { return holds<Object>(); }

  // Each is a `bad-file` finding if the value is of another kind. 2.0 counts as an integer.
  bool as_bool() const;
  int64_t as_integer() const;
  double as_number() const;
  const std::string& as_string() const;
  const Array& as_array() const;
  const Object& as_object() const;
  Array& as_array();
  Object& as_object();

  // The member `key`, or null if this is no object or has no such member.
  const Json& operator[](std::string_view key) const;
  bool contains(std::string_view key) const;
  // Like [], but what is missing is a `bad-file` finding.
  const Json& at(std::string_view key) const;
  const Json& at(size_t index) const;
  // The member `key` for writing, added if need be. Null becomes an object.
  Json& member(std::string_view key);
  void erase(std::string_view key);

  bool operator==(const Json& other) const;

 private:
  template <class T>
  bool holds() const {
    return std::holds_alternative<T>(value_);
  }
  const Json* find(std::string_view key) const;
  [[noreturn]] void fail_kind(std::string_view wanted) const;

  std::variant<std::monostate, bool, int64_t, double, std::string, Array, Object> value_;
};

}  // namespace trueshape

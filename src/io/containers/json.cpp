#include "io/containers/json.h"

#include <cmath>

namespace trueshape {

// Out of line: a recursive variant's special members are costly to compile in every user.
Json::Json() = default;
Json::Json(bool value) : value_(value) {}
Json::Json(int64_t value) : value_(value) {}
Json::Json(double value) : value_(value) {}
Json::Json(std::string value) : value_(std::move(value)) {}
Json::Json(Array value) : value_(std::move(value)) {}
Json::Json(Object value) : value_(std::move(value)) {}
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

bool Json::operator==(const Json& other) const { return value_ == other.value_; }

void Json::fail_kind(std::string_view wanted) const {
  constexpr size_t kLongestQuote = 60;
  std::string found = dump();
  if (found.size() > kLongestQuote) found = found.substr(0, kLongestQuote) + "...";
  fail(Code::kBadFile, "expected {}, but found {}", wanted, found);
}

bool Json::as_bool() const {
  if (!is_bool()) fail_kind("true or false");
  return std::get<bool>(value_);
}

int64_t Json::as_integer() const {
  if (is_integer()) return std::get<int64_t>(value_);
  const auto* real = std::get_if<double>(&value_);
  if (!real || std::trunc(*real) != *real || std::abs(*real) >= 0x1p63) fail_kind("a whole number");
  return static_cast<int64_t>(*real);
}

double Json::as_number() const {
  if (!is_number()) fail_kind("a number");
  return is_integer() ? static_cast<double>(std::get<int64_t>(value_)) : std::get<double>(value_);
}

const std::string& Json::as_string() const {
  if (!is_string()) fail_kind("a string");
  return std::get<std::string>(value_);
}

const Json::Array& Json::as_array() const {
  if (!is_array()) fail_kind("a list");
  return std::get<Array>(value_);
}

const Json::Object& Json::as_object() const {
  if (!is_object()) fail_kind("an object");
  return std::get<Object>(value_);
}

Json::Array& Json::as_array() { return const_cast<Array&>(std::as_const(*this).as_array()); }

Json::Object& Json::as_object() { return const_cast<Object&>(std::as_const(*this).as_object()); }

const Json* Json::find(std::string_view key) const {
  if (!is_object()) return nullptr;
  for (const auto& [name, value] : as_object()) {
    if (name == key) return &value;
  }
  return nullptr;
}

const Json& Json::operator[](std::string_view key) const {
  static const Json null;
  const Json* found = find(key);
  return found ? *found : null;
}

bool Json::contains(std::string_view key) const { return find(key) != nullptr; }

const Json& Json::at(std::string_view key) const {
  const Json* found = find(key);
  if (!found) fail_kind(fmt::format("an object with \"{}\"", key));
  return *found;
}

const Json& Json::at(size_t index) const {
  if (index >= as_array().size()) fail_kind(fmt::format("a list of at least {}", index + 1));
  return as_array()[index];
}

Json& Json::member(std::string_view key) {
  if (is_null()) value_ = Object();
  if (const Json* found = find(key)) return const_cast<Json&>(*found);
  return as_object().emplace_back(key, Json()).second;
}

void Json::erase(std::string_view key) {
  std::erase_if(as_object(), [&](const auto& member) { return member.first == key; });
}

}  // namespace trueshape

#include "frontends/keras/settings.h"

#include <functional>

namespace trueshape::keras {
namespace {

// Whether any layer may have this setting. Such settings are handled outside the expansion.
bool is_common(std::string_view key) {
  static const Settings::Keys common = {
      "name",    "trainable", "dtype",     "batch_input_shape", "autocast",    "seed",
      "dynamic", "use_bias",  "input_dim", "input_length",      "input_shape", "rng_type"};
  return common.contains(key) || key.ends_with("_initializer") || key.ends_with("_regularizer") ||
         key.ends_with("_constraint");
}

bool is_off(const Json& value) {
  return value.is_null() || value == Json(false) || value == Json(Json::Object());
}

template <class T, class Read>
T read_or(const Json& value, std::string_view key, const std::optional<T>& fallback, Read read) {
  if (value.is_null()) {
    if (!fallback) fail(Code::kBadFile, "the setting `{}` is missing", key);
    return *fallback;
  }
  try {
    return std::invoke(read, value);
  } catch (const Error& error) {
    fail(Code::kBadFile, "in the setting `{}`: {}", key, error.what());
  }
}

void require_positive(std::string_view key, int64_t size) {
  if (size < 1) fail(Code::kInvalidOp, "`{}` must be at least 1, but is {}", key, size);
}

}  // namespace

const Json& unwrapped(const Json& json) {
  const Json& wrapper = json["class_name"];
  if (wrapper != Json("__tuple__") && wrapper != Json("__numpy__") &&
      wrapper != Json("__tensor__") && wrapper != Json("TensorShape")) {
    return json;  // NOLINT(bugprone-return-const-ref-from-parameter): a view, like the others
  }
  if (json.contains("items")) return json["items"];
  return json["config"].is_object() ? json["config"]["value"] : json["config"];
}

const Json& Settings::operator[](std::string_view key) const {
  asked_->emplace(key);
  return unwrapped((*config_)[key]);
}

bool Settings::flag(std::string_view key, bool fallback) const {
  return read_or<bool>((*this)[key], key, fallback, [](const Json& value) {
    return value.is_integer() ? value.as_integer() != 0 : value.as_bool();
  });
}

int64_t Settings::integer(std::string_view key, std::optional<int64_t> fallback) const {
  return read_or((*this)[key], key, fallback, &Json::as_integer);
}

int64_t Settings::size(std::string_view key, std::optional<int64_t> fallback) const {
  const int64_t value = integer(key, fallback);
  require_positive(key, value);
  return value;
}

double Settings::number(std::string_view key, std::optional<double> fallback) const {
  return read_or((*this)[key], key, fallback, [](const Json& value) {
    // Old versions of Keras wrap NumPy's scalars.
    return (value.contains("value") ? value["value"] : value).as_number();
  });
}

std::string Settings::text(std::string_view key, std::optional<std::string_view> fallback) const {
  return std::string(read_or((*this)[key], key, fallback, &Json::as_string));
}

std::vector<int64_t> Settings::integers(std::string_view key,
                                        std::optional<int64_t> fallback) const {
  if (!(*this)[key].is_array()) return {integer(key, fallback)};
  std::vector<int64_t> values;
  for (const Json& item : (*this)[key].as_array()) {
    values.push_back(read_or<int64_t>(item, key, {}, &Json::as_integer));
  }
  return values;
}

std::vector<int64_t> Settings::sizes(std::string_view key, int count,
                                     std::optional<int64_t> fallback) const {
  std::vector<int64_t> values = integers(key, fallback);
  if (values.size() == 1) values.resize(count, values.front());
  if (std::ssize(values) != count) {
    fail(Code::kInvalidOp, "`{}` must be {}, but is {}", key, count_of(count, "size"), values);
  }
  for (const int64_t value : values) require_positive(key, value);
  return values;
}

void Settings::ignore(std::initializer_list<std::string_view> keys) const {
  for (const std::string_view key : keys) asked_->emplace(key);
}

void Settings::ignore_all() const {
  for (const auto& [key, value] : config_->as_object()) asked_->insert(key);
}

void Settings::reject(std::string_view key) const {
  constexpr size_t kLongestQuote = 60;
  fail(Code::kUnsupportedOp, "the setting {}={} is not supported", key,
       (*this)[key].dump().substr(0, kLongestQuote));
}

void Settings::reject_unread() const {
  for (const auto& [key, value] : config_->as_object()) {
    if (!is_off(value) && !asked_->contains(key) && !is_common(key)) reject(key);
  }
}

}  // namespace trueshape::keras

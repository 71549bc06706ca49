#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/containers/json.h"

namespace trueshape::keras {

// Typed access to a layer's configuration. A setting that is missing or of the wrong type is a
// finding, and null counts as missing. Copies share a record of the keys that were read, so that an
// unread setting can be reported instead of being ignored.
class Settings {
 public:
  using Keys = std::set<std::string, std::less<>>;

  Settings(const Json& config, Keys& asked) : config_(&config), asked_(&asked) {}

  const Json& operator[](std::string_view key) const;
  bool has(std::string_view key) const { return !(*this)[key].is_null(); }
  // Whether the setting is explicitly null. This is for settings whose default is not None.
  bool states_null(std::string_view key) const { return !has(key) && config_->contains(key); }

  bool flag(std::string_view key, bool fallback = false) const;
  int64_t integer(std::string_view key, std::optional<int64_t> fallback = {}) const;
  // An integer of at least 1.
  int64_t size(std::string_view key, std::optional<int64_t> fallback = {}) const;
  double number(std::string_view key, std::optional<double> fallback = {}) const;
  std::string text(std::string_view key, std::optional<std::string_view> fallback = {}) const;
  // A list, or one integer as a list of one.
  std::vector<int64_t> integers(std::string_view key, std::optional<int64_t> fallback = {}) const;
  // `count` integers of at least 1. One integer stands for all of them.
  std::vector<int64_t> sizes(std::string_view key, int count,
                             std::optional<int64_t> fallback = {}) const;

  // Marks settings as read, because they make no difference to this call.
  void ignore(std::initializer_list<std::string_view> keys) const;
  void ignore_all() const;
  // Throws `unsupported-op`, naming the setting and its value.
  [[noreturn]] void reject(std::string_view key) const;
  // Rejects any setting that is on and was never asked for.
  void reject_unread() const;

 private:
  const Json* config_;
  Keys* asked_;
};

// The value inside Keras's wrapper for a tuple, an array or a tensor; any other value as it is.
const Json& unwrapped(const Json& json);

}  // namespace trueshape::keras

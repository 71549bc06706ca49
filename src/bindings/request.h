#pragma once

#include "io/containers/json.h"
#include "trueshape/target.h"
#include "trueshape/training.h"

namespace trueshape::bindings {

// The arguments of a call: a JSON object, and the arrays that it refers to by their positions. A
// member that is null counts as absent, and a bad value is a `usage` finding.
class Request {
 public:
  // The tensors must outlive it.
  Request(std::string_view json, std::span<const Tensor> tensors);

  const Json& operator[](std::string_view key) const { return json_[key]; }
  bool has(std::string_view key) const { return !json_[key].is_null(); }

  bool flag(std::string_view key) const { return has(key) && json_[key].as_bool(); }
  std::string text(std::string_view key) const { return has(key) ? json_[key].as_string() : ""; }
  std::vector<std::string> texts(std::string_view key) const;
  std::optional<int64_t> integer(std::string_view key, int64_t lowest = 1) const;
  std::optional<double> number(std::string_view key) const;
  const Tensor& tensor(const Json& position) const;

  // From [[name, position or path], ...].
  std::vector<Data> data(std::string_view key) const;
  // From [[name, sizes], ...]. A size is a number, a name or null.
  std::vector<NamedShape> shapes(std::string_view key) const;

  // These read members that are named as the fields of their results.
  Options options() const;
  Samples samples() const;
  Objective objective() const;
  std::map<int64_t, double> class_weights() const;
  std::optional<int> threads() const;
  std::optional<Format> format() const;
  std::optional<Target> target() const;

 private:
  // Empty if the member is absent.
  const Json::Array& list(std::string_view key) const;

  Json json_;
  std::span<const Tensor> tensors_;
};

}  // namespace trueshape::bindings

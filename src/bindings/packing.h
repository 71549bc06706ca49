// Converts between C++ types and a host's values. `unpack` has an overload for each type that a
// request may hold, and `pack` has one for each type that a result may hold.
#pragma once

#include "bindings/host.h"
#include "bindings/record.h"
#include "io/containers/json.h"
#include "trueshape/options.h"
#include "trueshape/report.h"
#include "trueshape/target.h"

namespace trueshape::bindings {

// A part of a request. Asking it for the wrong kind of value is a `usage` finding with its name.
class Argument {
 public:
  Argument(Host& host, Host::Value value, const char* name)
      : host_(host), value_(value), name_(name) {}

  bool is_absent() const { return host_.is_absent(value_); }
  bool is_text() const;

  bool flag() const;
  int64_t integer(int64_t lowest = std::numeric_limits<int64_t>::min(),
                  int64_t highest = std::numeric_limits<int64_t>::max()) const;
  double number() const;
  std::string text() const;
  std::optional<Tensor> tensor() const { return host_.tensor(value_); }

  size_t length() const;
  Argument item(size_t index) const { return {host_, host_.item(value_, index), name_}; }
  Argument member(const char* name) const { return {host_, host_.member(value_, name), name}; }

  // Throws a `usage` finding, in which `wanted` completes the sentence "`name` is ...".
  [[noreturn]] void refuse(std::string_view wanted) const;

 private:
  template <class T>
  T as(std::string_view wanted) const;

  Host& host_;
  Host::Value value_;
  const char* name_;
};

// A flag that is left out is false, and a list that is left out is empty.
void unpack(const Argument& from, bool& flag);
void unpack(const Argument& from, int64_t& integer);
void unpack(const Argument& from, double& number);
void unpack(const Argument& from, std::string& text);
void unpack(const Argument& from, std::filesystem::path& path);
void unpack(const Argument& from, Tensor& tensor);
// A format and a target are passed as their names.
void unpack(const Argument& from, Format& format);
void unpack(const Argument& from, Target& target);
// From a pair of a name and either a tensor or a path.
void unpack(const Argument& from, Data& data);
// From a name, or a whole number from -1 up.
void unpack(const Argument& from, ReportedDim& size);

template <int64_t kLowest, int64_t kHighest>
void unpack(const Argument& from, Bounded<kLowest, kHighest>& integer) {
  integer.value = from.integer(kLowest, kHighest);
}

template <class T>
void unpack(const Argument& from, std::optional<T>& optional) {
  if (!from.is_absent()) unpack(from, optional.emplace());
}

template <class T>
void unpack(const Argument& from, std::vector<T>& items) {
  const size_t length = from.is_absent() ? 0 : from.length();
  for (size_t i = 0; i < length; ++i) unpack(from.item(i), items.emplace_back());
}

template <class First, class Second>
void unpack(const Argument& from, std::pair<First, Second>& pair) {
  if (from.length() != 2) from.refuse("a list of pairs");
  unpack(from.item(0), pair.first);
  unpack(from.item(1), pair.second);
}

template <Record T>
void unpack(const Argument& from, T& record) {
  for_each_field(record, [&](const char* name, auto& field) { unpack(from.member(name), field); });
}

Host::Value pack(Host& host, bool flag);
Host::Value pack(Host& host, int64_t integer);
Host::Value pack(Host& host, double number);
Host::Value pack(Host& host, const std::string& text);
Host::Value pack(Host& host, const Tensor& tensor);
Host::Value pack(Host& host, const Json& json);
Host::Value pack(Host& host, const Report& report);

// The JSON that docs/cli.md describes, in which the whole and each finding also have a "text".
Json to_json_with_text(const Report& report, report::Interface interface);

template <class T>
Host::Value pack(Host& host, const std::vector<T>& items) {
  std::vector<Host::Value> values(items.size());
  for (size_t i = 0; i < items.size(); ++i) values[i] = pack(host, items[i]);
  return host.make_list(values);
}

template <class First, class Second>
Host::Value pack(Host& host, const std::variant<First, Second>& either) {
  const First* first = std::get_if<First>(&either);
  return first ? pack(host, *first) : pack(host, *std::get_if<Second>(&either));
}

// An optional field that is empty is left out.
template <Record T>
Host::Value pack(Host& host, const T& record) {
  Host::Member members[kFieldCount<T>];
  size_t count = 0;
  for_each_field(record, [&](const char* name, const auto& field) {
    if constexpr (requires { field.has_value(); }) {
      if (field) members[count++] = {name, pack(host, *field)};
    } else {
      members[count++] = {name, pack(host, field)};
    }
  });
  return host.make_object({members, count});
}

}  // namespace trueshape::bindings

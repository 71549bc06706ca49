// The structs that cross to Python and JavaScript. Each names its fields once, with
// TRUESHAPE_FIELDS. From that list packing.h converts it, and tools/declare_calls.cpp declares it
// for mypy and tsc.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>
#include <tuple>
#include <utility>

// A struct does not compile if this leaves out one of its fields.
#define TRUESHAPE_FIELDS(...)                            \
  static constexpr FieldNames kFieldNames{#__VA_ARGS__}; \
  auto fields() { return std::tie(__VA_ARGS__); }        \
  auto fields() const { return std::tie(__VA_ARGS__); }  \
  void require_all_fields() const { [[maybe_unused]] const auto& [__VA_ARGS__] = *this; }

namespace trueshape::bindings {

// Splits a list such as "path, seed".
template <size_t kSize>
class FieldNames {
 public:
  consteval explicit FieldNames(const char (&list)[kSize]) {
    for (size_t i = 0; i < kSize; ++i) text_[i] = list[i] == ',' ? '\0' : list[i];
  }

  constexpr const char* operator[](size_t index) const {
    const char* name = text_;
    while (index-- > 0) name += std::string_view(name).size() + std::string_view(", ").size();
    return name;
  }

 private:
  char text_[kSize] = {};
};

template <class T>
concept Record = requires { T::kFieldNames; };

template <class T>
using FieldsOf = decltype(std::declval<T&>().fields());
template <class T>
constexpr size_t kFieldCount = std::tuple_size_v<FieldsOf<T>>;
template <class T, size_t kIndex>
constexpr const char* kFieldName = T::kFieldNames[kIndex];

// Calls `visit(name, field)` for each field of the record.
template <class T, class Visit>
void for_each_field(T& record, const Visit& visit) {
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    (visit(kFieldName<T, kIndex>, std::get<kIndex>(record.fields())), ...);
  }(std::make_index_sequence<kFieldCount<T>>());
}

// A whole number in a request. One that is out of bounds is a `usage` finding.
template <int64_t kLowest, int64_t kHighest = std::numeric_limits<int64_t>::max()>
struct Bounded {
  operator int64_t() const { return value; }

  int64_t value = kLowest;
};

using Count = Bounded<1>;

}  // namespace trueshape::bindings

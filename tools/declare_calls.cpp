// Declares the calls of src/bindings/calls.h for mypy or tsc: declare_calls python|typescript
// `make declarations` writes both files, and tests/cli/test_declarations.py keeps them current.
#include <cstdio>
#include <map>
#include <typeinfo>

#include <cxxabi.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "bindings/calls.h"

namespace trueshape::bindings {
namespace {

// How a language writes each part of a declaration, as patterns for fmt.
struct Spelling {
  std::string_view head;
  std::string_view calls_head;
  std::string_view calls_tail;
  std::string_view call;     // name, parameter, result
  std::string_view request;  // type
  std::string_view record;   // name, fields
  std::string_view field, omittable_field;
  std::string_view nothing, flag, integer, number, text, path, tensor_in, tensor_out, json, report;
  std::string_view list_in, list_out, pair;
  std::string_view choices, between_choices;
};

constexpr Spelling kPython{
    .head =
        R"(# `make declarations` writes this file from src/bindings/calls.h.
# fmt: off

from collections.abc import Sequence
from typing import Literal, NoReturn, NotRequired, TypedDict, Unpack

from ._arrays import Array, EngineArray, Path
from ._report import Json

version: str

def run_program(line: list[bytes], /) -> int: ...
)",
    .calls_head = R"(
class Handle:
    def __init__(self, original: Handle = ..., /) -> None: ...
    # A subclass defines this. It raises the error of a call that the engine has refused.
    def _refuse(self, report: Json) -> NoReturn: ...
)",
    .calls_tail = "",
    .call = "    def {}(self{}) -> {}: ...\n",
    .request = ", **request: Unpack[{}]",
    .record = "\nclass {}(TypedDict):\n{}",
    .field = "    {}: {}\n",
    .omittable_field = "    {}: NotRequired[{}]\n",
    .nothing = "None",
    .flag = "bool",
    .integer = "int",
    .number = "float",
    .text = "str",
    .path = "Path",
    .tensor_in = "EngineArray",
    .tensor_out = "Array",
    .json = "object",
    .report = "Json",
    .list_in = "Sequence[{}]",
    .list_out = "list[{}]",
    .pair = "tuple[{}, {}]",
    .choices = R"(Literal["{}"])",
    .between_choices = R"(", ")",
};

constexpr Spelling kTypeScript{
    .head =
        R"(// `make declarations` writes this file from src/bindings/calls.h.

import type { RawTensor } from "./platform.js";
import type { Report } from "./report.js";
)",
    .calls_head = "\nexport interface Calls {\n",
    .calls_tail = "}\n",
    .call = "  {}({}): {};\n",
    .request = "request: {}",
    .record = "\nexport interface {} {{\n{}}}\n",
    .field = "  {}: {};\n",
    .omittable_field = "  {}?: {};\n",
    .nothing = "null",
    .flag = "boolean",
    .integer = "number",
    .number = "number",
    .text = "string",
    .path = "string",
    .tensor_in = "RawTensor",
    .tensor_out = "RawTensor",
    .json = "unknown",
    .report = "Report",
    .list_in = "ReadonlyArray<{}>",
    .list_out = "Array<{}>",
    .pair = "readonly [{}, {}]",
    .choices = R"("{}")",
    .between_choices = R"(" | ")",
};

template <class T>
using Tag = std::type_identity<T>;

template <class... Parts>
std::string fill(std::string_view pattern, const Parts&... parts) {
  return fmt::format(fmt::runtime(pattern), parts...);
}

// Without its namespaces.
std::string name_of_type(const std::type_info& type) {
  const std::unique_ptr<char, decltype(&std::free)> whole(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  const std::string_view name = whole.get();
  return std::string(name.substr(name.rfind(':') + 1));
}

// It has a `type` for each overload of `pack` and `unpack` in src/bindings/packing.h.
class Declarations {
 public:
  explicit Declarations(const Spelling& spelling) : spelling_(spelling) {}

  template <auto kFunction>
  void add_call(const char* name) {
    is_request_ = true;
    const std::string request = type(Tag<RequestOf<kFunction>>());
    is_request_ = false;
    const std::string result = type(Tag<ResultOf<kFunction>>());
    const std::string parameter = request == nothing() ? "" : fill(spelling_.request, request);
    calls_ += fill(spelling_.call, name, parameter, result);
  }

  std::string text() const {
    return fill("{}{}{}{}{}", spelling_.head, records_, spelling_.calls_head, calls_,
                spelling_.calls_tail);
  }

 private:
  std::string nothing() const { return std::string(spelling_.nothing); }

  std::string type(Tag<Nothing>) const { return nothing(); }
  std::string type(Tag<bool>) const { return std::string(spelling_.flag); }
  std::string type(Tag<int64_t>) const { return std::string(spelling_.integer); }
  std::string type(Tag<double>) const { return std::string(spelling_.number); }
  std::string type(Tag<std::string>) const { return std::string(spelling_.text); }
  std::string type(Tag<std::filesystem::path>) const { return std::string(spelling_.path); }
  std::string type(Tag<Format>) const { return type(Tag<std::string>()); }
  std::string type(Tag<Target>) const { return type(Tag<std::string>()); }
  std::string type(Tag<Json>) const { return std::string(spelling_.json); }
  std::string type(Tag<Report>) const { return std::string(spelling_.report); }

  std::string type(Tag<Tensor>) const {
    return std::string(is_request_ ? spelling_.tensor_in : spelling_.tensor_out);
  }

  std::string type(Tag<train::Phase>) const {
    return fill(spelling_.choices,
                fmt::to_string(fmt::join(kPhaseNames, spelling_.between_choices)));
  }

  std::string type(Tag<Data>) {
    return type(Tag<std::pair<decltype(Data::name), decltype(Data::source)>>());
  }

  template <int64_t kLowest, int64_t kHighest>
  std::string type(Tag<Bounded<kLowest, kHighest>>) const {
    return type(Tag<int64_t>());
  }

  template <class T>
  std::string type(Tag<std::optional<T>>) {
    return is_request_ ? type(Tag<std::variant<T, Nothing>>()) : type(Tag<T>());
  }

  template <class T>
  std::string type(Tag<std::vector<T>>) {
    return fill(is_request_ ? spelling_.list_in : spelling_.list_out, type(Tag<T>()));
  }

  template <class First, class Second>
  std::string type(Tag<std::pair<First, Second>>) {
    const std::string first = type(Tag<First>());
    return fill(spelling_.pair, first, type(Tag<Second>()));
  }

  template <class First, class Second>
  std::string type(Tag<std::variant<First, Second>>) {
    const std::string first = type(Tag<First>());
    return fill("{} | {}", first, type(Tag<Second>()));
  }

  template <Record T>
  std::string type(Tag<T>) {
    std::string name = name_of_type(typeid(T));
    const auto [known, is_new] = is_request_by_name_.emplace(name, is_request_);
    if (known->second != is_request_)
      throw std::logic_error(name + " is in both a request and a result; give each its own record");
    if (is_new) {
      const std::string fields = declare_fields<T>(std::make_index_sequence<kFieldCount<T>>());
      records_ += fill(spelling_.record, name, fields);
    }
    return name;
  }

  // Making a record would need the engine's code, so this looks only at the types of its fields.
  template <class T, size_t... kIndex>
  std::string declare_fields(std::index_sequence<kIndex...>) {
    std::string lines;
    ((lines += declare_field<std::remove_cvref_t<std::tuple_element_t<kIndex, FieldsOf<T>>>>(
          kFieldName<T, kIndex>)),
     ...);
    return lines;
  }

  template <class T>
  std::string declare_field(const char* name) {
    const bool is_optional = requires(T field) { field.has_value(); };
    const bool has_default = std::is_same_v<T, bool> || requires(T field) { field.emplace_back(); };
    const bool may_be_omitted = is_optional || (is_request_ && has_default);
    return fill(may_be_omitted ? spelling_.omittable_field : spelling_.field, name, type(Tag<T>()));
  }

  const Spelling& spelling_;
  bool is_request_ = false;
  std::map<std::string, bool> is_request_by_name_;
  std::string records_;
  std::string calls_;
};

template <Language kLanguage>
std::string declare(const Spelling& spelling) {
  Declarations declarations(spelling);
  for_each_call<kLanguage>(
      [&]<auto kFunction>(const char* name) { declarations.add_call<kFunction>(name); });
  return declarations.text();
}

}  // namespace
}  // namespace trueshape::bindings

int main(int count, char** words) try {
  using namespace trueshape::bindings;
  const std::string_view language = count == 2 ? words[1] : "";
  if (language != "python" && language != "typescript")
    throw std::invalid_argument("usage: declare_calls python|typescript");
  fmt::print("{}", language == "python" ? declare<Language::kPython>(kPython)
                                        : declare<Language::kJavaScript>(kTypeScript));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

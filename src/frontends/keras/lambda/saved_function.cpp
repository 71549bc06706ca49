#include "frontends/keras/lambda/saved_function.h"

#include <algorithm>

#include "core/base/base64.h"
#include "core/base/utf8.h"
#include "frontends/keras/lambda/stack_machine.h"
#include "frontends/keras/settings.h"

namespace trueshape::keras::lambda {
namespace {

[[noreturn]] void refuse_as_damaged() { refuse("is missing, or is saved in an unknown form"); }

// Old releases saved the bytes as the text that Python's "raw_unicode_escape" decodes them to. That
// text has zeros, which base64 never has.
std::string marshalled_bytes(std::string_view code) {
  std::string bytes;
  if (code.find('\0') == std::string_view::npos) {
    std::ranges::remove_copy(code, std::back_inserter(bytes), '\n');
    return decode_base64(bytes).value_or("");
  }
  while (!code.empty()) {
    const auto character = static_cast<uint32_t>(take_character(code).value_or(U'\uFFFD'));
    bytes += character <= 0xff     ? std::string(1, static_cast<char>(character))
             : character <= 0xffff ? fmt::format("\\u{:04x}", character)
                                   : fmt::format("\\U{:08x}", character);
  }
  return bytes;
}

// Returns the code, the defaults and the captured values.
Json::Array parts_of(const Json& saved) {
  const Json& config = saved["config"];
  if (config.contains("code")) return {config["code"], config["defaults"], config["closure"]};
  const Json& parts =
      unwrapped(saved["class_name"] == Json("__lambda__") ? config["value"] : saved);
  if (!parts.is_array() || parts.as_array().size() != 3) refuse_as_damaged();
  return parts.as_array();
}

Objects saved_values(const Json& saved) {
  Object values = object_of(saved);
  if (!values.is_none() && !values.is_sequence()) refuse_as_damaged();
  return std::move(values.items);
}

void give_arguments(const Json& arguments, SavedFunction& function) {
  if (arguments.is_null()) return;
  if (!arguments.is_object()) refuse_as_damaged();
  const std::span parameters(function.syntax.terms.data(), function.syntax.parameter_count);
  for (const auto& [name, value] : arguments.as_object()) {
    const auto found = std::ranges::find(parameters, name, &Term::name);
    // The first parameter takes the layer's input.
    if (found == parameters.end() || found == parameters.begin())
      refuse("has no parameter for the argument `{:.100}`", name);
    function.values[found - parameters.begin()] = object_of(value);
  }
}

}  // namespace

std::optional<std::string> name_of_function(const Json& saved) {
  const Json& name = saved["class_name"] == Json("function") ? saved["config"] : saved;
  return name.is_string() ? std::optional(name.as_string()) : std::nullopt;
}

SavedFunction read_function(const Json& saved, const Json& arguments) {
  if (const auto name = name_of_function(saved))
    refuse("is `{:.100}`, and the file holds only that name", *name);
  const Json::Array parts = parts_of(saved);
  if (!parts[0].is_string()) refuse_as_damaged();
  SavedFunction function{read_syntax(Bytes("the code", marshalled_bytes(parts[0].as_string())))};
  const Syntax& syntax = function.syntax;

  const Objects defaults = saved_values(parts[1]);
  const Objects captured = saved_values(parts[2]);
  if (defaults.size() > syntax.positional_count || captured.size() != syntax.captured_count)
    refuse_as_damaged();
  function.values.resize(syntax.positional_count - defaults.size());
  function.values.insert(function.values.end(), defaults.begin(), defaults.end());
  function.values.resize(syntax.parameter_count);
  function.values.insert(function.values.end(), captured.begin(), captured.end());
  give_arguments(arguments, function);
  return function;
}

}  // namespace trueshape::keras::lambda

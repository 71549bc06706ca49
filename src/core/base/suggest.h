// Writing suggestions. The engine says what to do and why, and src/report words the actions for
// each interface, so a phrase here never names a flag or a keyword argument.
#pragma once

#include <array>
#include <span>

#include "trueshape/finding.h"

namespace trueshape {

namespace detail {
using PhrasePart = std::variant<std::string, Action>;
void add_phrase(Suggestion& suggestion, std::string_view phrase, std::span<PhrasePart> parts);
}  // namespace detail

// Goes on with a suggestion. Each "{}" in the phrase stands for the next part, which is an action
// or a string.
template <class... Parts>
void add_to(Suggestion& suggestion, const char* phrase, Parts... parts) {
  std::array<detail::PhrasePart, sizeof...(Parts)> all = {detail::PhrasePart(std::move(parts))...};
  detail::add_phrase(suggestion, phrase, all);
}

// For example, suggest("a graph can hold it: {}", action::Convert{Format::kSavedModel}).
template <class... Parts>
Suggestion suggest(const char* phrase, Parts... parts) {
  Suggestion suggestion;
  add_to(suggestion, phrase, std::move(parts)...);
  return suggestion;
}

// A suggestion needs review unless it is marked with this.
Suggestion certain(Suggestion suggestion);

}  // namespace trueshape

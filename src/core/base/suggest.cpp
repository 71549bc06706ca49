#include "core/base/suggest.h"

#include <stdexcept>

namespace trueshape {

void detail::add_phrase(Suggestion& suggestion, std::string_view phrase,
                        std::span<PhrasePart> parts) {
  constexpr std::string_view kHole = "{}";
  std::vector<std::string>& words = suggestion.words;
  words.resize(suggestion.actions.size() + 1);
  for (PhrasePart& part : parts) {
    const size_t hole = phrase.find(kHole);
    if (hole == std::string_view::npos) throw std::logic_error("a phrase has too many parts");
    words.back() += phrase.substr(0, hole);
    phrase.remove_prefix(hole + kHole.size());
    if (const auto* text = std::get_if<std::string>(&part)) {
      words.back() += *text;
    } else {
      suggestion.actions.push_back(std::get<Action>(std::move(part)));
      words.emplace_back();
    }
  }
  words.back() += phrase;
}

Suggestion certain(Suggestion suggestion) {
  suggestion.confidence = Confidence::kCertain;
  return suggestion;
}

}  // namespace trueshape

#pragma once

#include <string_view>

namespace trueshape {

// Whether `word` is in a list of words that are separated by spaces.
inline bool is_among(std::string_view word, std::string_view words) {
  for (size_t at = words.find(word); at < words.size(); at = words.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' '))
      return true;
  }
  return false;
}

}  // namespace trueshape

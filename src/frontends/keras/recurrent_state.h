// The keys of the variables in which stateful recurrent layers keep their states between batches.
#pragma once

#include <string>
#include <string_view>

namespace trueshape::keras {

// No weight's name contains this marker.
constexpr std::string_view kRecurrentStateMark = "/state#";

inline std::string recurrent_state_key(std::string_view layer_path, int number) {
  return std::string(layer_path).append(kRecurrentStateMark) + std::to_string(number);
}

inline bool is_recurrent_state(std::string_view key) {
  return key.find(kRecurrentStateMark) != std::string_view::npos;
}

}  // namespace trueshape::keras

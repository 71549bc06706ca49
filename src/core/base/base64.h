#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace trueshape {

// The standard alphabet, with padding.
std::string encode_base64(std::string_view bytes);

// Takes the standard and the web-safe alphabet, with or without padding.
std::optional<std::string> decode_base64(std::string_view text);

}  // namespace trueshape

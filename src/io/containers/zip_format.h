// What the zip reader and writer agree on. Names follow PKWARE's APPNOTE.
#pragma once

#include <cstdint>
#include <string_view>

namespace trueshape::zip {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kCentralHeader = "PK\1\2";
constexpr std::string_view kEnd = "PK\5\6";
constexpr std::string_view kEnd64 = "PK\6\6";
constexpr std::string_view kEnd64Locator = "PK\6\7";

constexpr uint16_t kStored = 0;
constexpr uint16_t kDeflated = 8;

// A 32-bit field that holds kOverflowed has its true value in the extra field kZip64Field.
constexpr uint32_t kOverflowed = 0xffffffff;
constexpr uint16_t kZip64Field = 1;

}  // namespace trueshape::zip

#include "core/base/fail.h"
#include "io/containers/csv/cell.h"
#include "trueshape/options.h"

namespace trueshape {

PixelScale PixelScale::parse(std::string_view text) {
  const size_t colon = text.find(':');
  const auto low = csv::parse_number(text.substr(0, colon));
  const auto high =
      colon == std::string_view::npos ? std::nullopt : csv::parse_number(text.substr(colon + 1));
  if (!low || !high || low->value == high->value) {
    fail_with_cause(OptionId::kPixelScale, Code::kUsage,
                    "a scale for pixels is LOW:HIGH, such as 0:1 or -1:1, not `{}`", text);
  }
  return {low->value, high->value};
}

}  // namespace trueshape

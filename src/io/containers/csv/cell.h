// What the text in one cell means.
#pragma once

#include <optional>
#include <string_view>

namespace trueshape::csv {

struct Number {
  double value = 0;
  std::optional<int64_t> integer;  // if it was written as one; exact where `value` may not be
  char decimal_mark = 0;           // '.' or ',' if it has one
};

// Takes either decimal mark, but no separators of thousands. True and false are 1 and 0.
std::optional<Number> parse_number(std::string_view cell);

// Whether the comma in a number such as 1,234 could separate thousands rather than decimals.
bool may_be_thousands(std::string_view cell);

// Whether a cell is a negative number as accounts write it: (1.5) or 1.5-.
bool is_accountants_negative(std::string_view cell);

// Whether a cell could be a column's name, rather than a malformed or missing number.
bool is_name(std::string_view cell);

bool equal_ignoring_case(std::string_view a, std::string_view b);

}  // namespace trueshape::csv

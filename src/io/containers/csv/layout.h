// Finding, from its first rows, where a table's numbers are.
#pragma once

#include <string>
#include <vector>

#include "io/containers/csv/rows.h"

namespace trueshape::csv {

struct Layout {
  char separator = ',';
  int64_t first_line = 1;
  std::vector<std::string_view> header;  // empty if there is none
  bool has_row_names = false;
  // Whether each column holds numbers; the others are empty, or the rows' names.
  std::vector<bool> is_used;
};

Layout find_layout(const Bytes& text);

// Whether a row is a `#` comment or a ruled line.
bool is_decoration(const Row& row);

}  // namespace trueshape::csv

// Tables as people, spreadsheets and pandas save them. The encoding, the separator, the decimal
// mark and the header are recognised; where they cannot be told for sure, a finding says so.
#pragma once

#include <string>
#include <vector>

#include "core/base/bytes.h"
#include "trueshape/tensor.h"

namespace trueshape::csv {

struct Table {
  Tensor cells;                        // [rows, columns]
  std::vector<std::string> header;     // empty if there is none
  bool had_row_names = false;          // an unnamed first column, which is left out
  std::vector<std::string> set_aside;  // the cells of one column, which `cells` lacks
};

// The cells are int64 if all are written as integers, and otherwise float64. The column `set_aside`
// holds only words or only numbers. Give its name, its number from 1, or -1 for the last.
Table read_numbers(const Bytes& file, std::string_view set_aside = {});

// The header of a table that read_numbers takes, without the cost of reading the numbers.
std::vector<std::string> read_header(const Bytes& file);

// Any text may be data, so the first row is a header only if it starts with `header` or "text".
// With `one_column`, commas are part of the text.
Table read_words(const Bytes& file, std::string_view header, bool one_column);

// If the table has one column and no numbers, returns its rows, including any header. For any other
// table, returns nothing.
std::vector<std::string> read_names(const Bytes& file);

}  // namespace trueshape::csv

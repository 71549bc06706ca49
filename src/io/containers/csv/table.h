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

// int64 if every cell is written as an integer, and otherwise float64. The column to set aside may
// hold any text. It goes by its name, by its number from 1, or by -1 if it is the last.
Table read_numbers(const Bytes& file, std::string_view set_aside = {});

// Any text may be data, so the first row is a header only if it starts with `header` or "text".
// With `one_column`, commas are part of the text.
Table read_words(const Bytes& file, std::string_view header, bool one_column);

// The rows of a table of one column that holds no number, a header among them. For any other table,
// none.
std::vector<std::string> read_names(const Bytes& file);

}  // namespace trueshape::csv

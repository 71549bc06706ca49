// Splitting delimited text into rows and cells.
#pragma once

#include <string>
#include <vector>

#include "core/base/bytes.h"

namespace trueshape::csv {

struct Row {
  int64_t line = 0;  // where it starts, counted from 1
  // Without their quotes or the spaces around them. A quote inside is still doubled.
  std::vector<std::string_view> cells;
};

// Separators with a meaning of their own.
constexpr char kSpaces = ' ';      // any run of spaces and tabs
constexpr char kWholeLine = '\n';  // one cell a row

class RowReader {
 public:
  RowReader(const Bytes& text, char separator) : unread_(text.view()), separator_(separator) {}

  // Passes over rows whose cells are all empty, except a lone "". Returns false at the end.
  bool next(Row& row);

 private:
  std::string_view read_cell();
  size_t length_of_quoted() const;
  size_t end_of_cell(size_t from) const;
  void skip_spaces();
  bool skip_line_end();

  std::string_view unread_;
  char separator_;
  int64_t line_ = 1;
};

// A cell's text, with doubled quotes made single.
std::string text_of(std::string_view cell);

// The separator that a first line such as "sep=;" declares, as Excel has it; otherwise zero.
char declared_separator(std::string_view text);

}  // namespace trueshape::csv

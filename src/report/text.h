// Plain text for a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace trueshape::report {

// Escapes control characters and invalid UTF-8, since names from files could control a terminal.
std::string printable(std::string_view text);

// "3,538,984".
std::string with_commas(int64_t number);

// Rows of cells, set in columns.
class Table {
 public:
  // A letter for each column: 'l' aligns it left, 'r' right.
  explicit Table(std::string alignment) : alignment_(std::move(alignment)) {}

  void add(std::vector<std::string> cells);
  std::string render(std::string_view indent = "") const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace trueshape::report

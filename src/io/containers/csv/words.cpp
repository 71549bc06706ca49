#include <algorithm>
#include <span>

#include "core/base/elements.h"
#include "io/containers/csv/cell.h"
#include "io/containers/csv/rows.h"
#include "io/containers/csv/table.h"
#include "io/containers/text_file.h"

namespace trueshape::csv {
namespace {

std::vector<Row> read_rows(const Bytes& text, char separator) {
  std::vector<Row> rows;
  RowReader reader(text, separator);
  for (Row row; reader.next(row);) rows.push_back(row);
  if (declared_separator(text.view()) != 0) rows.erase(rows.begin());
  return rows;
}

// The first separator that the first row has.
char separator_among_words(const Bytes& text) {
  if (const char declared = declared_separator(text.view())) return declared;
  for (const char separator : {'\t', ';', ',', '|'}) {
    Row row;
    if (RowReader(text, separator).next(row) && row.cells.size() > 1) return separator;
  }
  return kWholeLine;
}

}  // namespace

Table read_words(const Bytes& file, std::string_view header, bool one_column) {
  const Bytes text = decode_text(file);
  std::vector<Row> rows = read_rows(text, one_column ? kWholeLine : separator_among_words(text));
  Table table;
  if (!rows.empty() && (equal_ignoring_case(rows[0].cells[0], header) ||
                        equal_ignoring_case(rows[0].cells[0], "text"))) {
    std::ranges::transform(rows[0].cells, std::back_inserter(table.header), text_of);
    rows.erase(rows.begin());
  }
  if (rows.empty()) file.fail("the table has no rows");
  const int64_t width = std::ssize(rows[0].cells);
  std::vector<std::string> words;
  for (const Row& row : rows) {
    if (row.cells.size() != width) {
      file.fail(
          "row {} has {}, but row {} has {}; put quotes around text that has separators in it",
          row.line, count_of(row.cells.size(), "cell"), rows[0].line, width);
    }
    std::ranges::transform(row.cells, std::back_inserter(words), text_of);
  }
  table.cells = make_strings({std::ssize(rows), width}, std::move(words));
  return table;
}

std::vector<std::string> read_names(const Bytes& file) {
  const Bytes text = unchecked_text(file);
  std::vector<std::string> names;
  RowReader reader(text, separator_among_words(text));
  for (Row row; reader.next(row);) {
    if (row.line == 1 && declared_separator(text.view()) != 0) continue;
    const bool is_alone =
        std::ranges::all_of(std::span(row.cells).subspan(1), &std::string_view::empty);
    if (!is_alone || !is_name(row.cells[0])) return {};
    names.push_back(text_of(row.cells[0]));
  }
  return names;
}

}  // namespace trueshape::csv

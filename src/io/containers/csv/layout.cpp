#include "io/containers/csv/layout.h"

#include <algorithm>
#include <span>

#include "io/containers/csv/cell.h"

namespace trueshape::csv {
namespace {

constexpr size_t kSampledRows = 100;

std::vector<Row> sample_rows(const Bytes& text, char separator) {
  std::vector<Row> rows;
  RowReader reader(text, separator);
  for (Row row; rows.size() < kSampledRows && reader.next(row);) {
    if (!is_decoration(row)) rows.push_back(row);
  }
  return rows;
}

bool is_number(std::string_view cell) { return parse_number(cell).has_value(); }

double share_of_numbers(const Row& row) {
  const auto filled = row.cells.size() - std::ranges::count(row.cells, std::string_view());
  return filled == 0 ? 0 : 1.0 * std::ranges::count_if(row.cells, is_number) / filled;
}

// Chooses the separator that makes the most cells numbers. In a tie, the more common one wins.
char choose_separator(const Bytes& text) {
  if (const char declared = declared_separator(text.view())) return declared;
  char best = ',';
  double best_score = 0;
  for (const char separator : {',', ';', '\t', '|', kSpaces}) {
    // Splitting at spaces finds numbers in many titles, so only rows of all numbers count for it.
    double score = 0;
    for (const Row& row : sample_rows(text, separator)) {
      const double share = share_of_numbers(row);
      score += separator == kSpaces && share < 1 ? 0 : share;
    }
    if (score > best_score) std::tie(best, best_score) = std::pair(separator, score);
  }
  return best;
}

// "0,1,2": what pandas calls columns that have no names.
bool counts_from_zero(std::span<const std::string_view> cells) {
  size_t next = 0;
  return !cells.empty() &&
         std::ranges::all_of(cells, [&](auto cell) { return cell == std::to_string(next++); });
}

bool is_heading(const Row& row) {
  if (row.cells[0].empty() && counts_from_zero(std::span(row.cells).subspan(1))) return true;
  return std::ranges::any_of(row.cells, is_name) && std::ranges::none_of(row.cells, is_number) &&
         std::ranges::none_of(row.cells, is_accountants_negative);
}

// The data starts after the last heading that comes before the first all-numeric row.
size_t find_first_data_row(const std::vector<Row>& rows) {
  size_t first = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (is_heading(rows[i])) {
      first = i + 1;
    } else if (share_of_numbers(rows[i]) == 1) {
      break;
    }
  }
  return first;
}

void refuse_numbered_header(const Bytes& text, std::span<const Row> rows) {
  if (rows.size() > 1 && rows[0].cells.size() > 2 && counts_from_zero(rows[0].cells)) {
    text.fail(
        "row {} counts 0, 1, 2, and may be data or a header; put a row of names above it if "
        "it is data, and otherwise remove it",
        rows[0].line);
  }
}

std::vector<bool> find_filled_columns(std::span<const Row> rows) {
  std::vector<bool> is_filled;
  for (const Row& row : rows) {
    is_filled.resize(std::max(is_filled.size(), row.cells.size()));
    for (size_t i = 0; i < row.cells.size(); ++i) {
      if (!row.cells[i].empty()) is_filled[i] = true;
    }
  }
  return is_filled;
}

void adopt_header(const Row& heading, Layout& layout) {
  const std::vector<std::string_view>& names = heading.cells;
  const size_t width = std::ranges::count(layout.is_used, true);
  const size_t named = names.size() - std::ranges::count(names, std::string_view());
  layout.has_row_names = named + 1 == width && names[0].empty() && layout.is_used[0];
  if (named < width && !layout.has_row_names) return;  // it is a title
  layout.header = names;
  // A named column without numbers counts as used, so that it is reported and not silently skipped.
  layout.is_used.resize(std::max(layout.is_used.size(), names.size()));
  for (size_t i = 0; i < names.size(); ++i) {
    if (!names[i].empty()) layout.is_used[i] = true;
  }
  if (layout.has_row_names) layout.is_used[0] = false;
}

}  // namespace

bool is_decoration(const Row& row) {
  const std::string_view first = row.cells[0];
  if (first == "#" || first.starts_with("# ") || first.starts_with("```")) return true;
  if (first.starts_with('#')) return is_name(first);
  return first.size() >= 3 && std::ranges::all_of(row.cells, [](std::string_view cell) {
           return cell.find_first_not_of("-=_") == std::string_view::npos;
         });
}

Layout find_layout(const Bytes& text) {
  Layout layout{.separator = choose_separator(text)};
  const std::vector<Row> rows = sample_rows(text, layout.separator);
  const size_t first = find_first_data_row(rows);
  if (first == rows.size()) {
    text.fail("{}", rows.empty() ? "the file is empty" : "it is text, but has no row of numbers");
  }
  const std::span<const Row> data = std::span(rows).subspan(first);
  if (first == 0) refuse_numbered_header(text, data);
  layout.first_line = data[0].line;
  layout.is_used = find_filled_columns(data);

  if (first > 0) adopt_header(rows[first - 1], layout);
  return layout;
}

}  // namespace trueshape::csv

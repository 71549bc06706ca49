#include "io/containers/csv/rows.h"

#include <algorithm>

namespace trueshape::csv {
namespace {

std::string_view trimmed(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\u00a0"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

}  // namespace

bool RowReader::next(Row& row) {
  while (!unread_.empty()) {
    row.line = line_;
    row.cells.clear();
    const bool is_quoted = unread_.starts_with('"');
    while (true) {
      row.cells.push_back(read_cell());
      if (unread_.empty() || skip_line_end()) break;
      unread_.remove_prefix(1);
    }
    // A lone "" is how pandas writes a missing value in a table of one column.
    if (is_quoted && row.cells.size() == 1) return true;
    if (!std::ranges::all_of(row.cells, &std::string_view::empty)) return true;
  }
  return false;
}

std::string_view RowReader::read_cell() {
  skip_spaces();
  const size_t quoted = length_of_quoted();
  const size_t end = end_of_cell(quoted);
  std::string_view cell = trimmed(unread_.substr(0, end));
  unread_.remove_prefix(end);
  if (quoted == 0) return cell;
  line_ += std::ranges::count(cell, '\n');
  // If text follows the closing quote, the quotes are part of the cell.
  return cell.size() == quoted ? trimmed(cell.substr(1, quoted - 2)) : cell;
}

// The length of the quoted text, with both quotes. Zero if either quote is missing.
size_t RowReader::length_of_quoted() const {
  if (!unread_.starts_with('"')) return 0;
  for (size_t at = 1; (at = unread_.find('"', at)) != std::string_view::npos; at += 2) {
    if (!unread_.substr(at + 1).starts_with('"')) return at + 1;
  }
  return 0;
}

size_t RowReader::end_of_cell(size_t from) const {
  const auto ends_cell = [&](char c) {
    return c == separator_ || c == '\n' || c == '\r' || (c == '\t' && separator_ == kSpaces);
  };
  return std::find_if(unread_.begin() + from, unread_.end(), ends_cell) - unread_.begin();
}

void RowReader::skip_spaces() {
  while (unread_.starts_with(' ') || (unread_.starts_with('\t') && separator_ != '\t')) {
    unread_.remove_prefix(1);
  }
}

bool RowReader::skip_line_end() {
  if (unread_[0] != '\n' && unread_[0] != '\r') return false;
  unread_.remove_prefix(unread_.starts_with("\r\n") ? 2 : 1);
  ++line_;
  return true;
}

std::string text_of(std::string_view cell) {
  std::string text;
  for (size_t at = 0; at < cell.size(); at += cell.substr(at).starts_with("\"\"") ? 2 : 1) {
    text += cell[at];
  }
  return text;
}

char declared_separator(std::string_view text) {
  const bool is_declared = text.starts_with("sep=") && text.find_first_of("\r\n") == 5;
  return is_declared ? text[4] : '\0';
}

}  // namespace trueshape::csv

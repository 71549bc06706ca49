// DecodeCSV, which is stricter than the reader of users' tables: nothing is guessed or trimmed.
#include "core/base/elements.h"
#include "core/ops/core.h"
#include "core/ops/routine.h"
#include "core/ops/text/numerals.h"
#include "frontends/tensorflow/ops/families.h"

namespace trueshape::tensorflow {
namespace {

using ops::Tensors;

struct Dialect {
  char separator = ',';
  bool has_quotes = true;
  std::string missing;
  // Ascending; with none, all columns are taken.
  std::vector<int64_t> columns;
};

// These two functions remove one cell from `line`, up to its separator.
std::string take_plain_cell(std::string_view& line, const Dialect& dialect) {
  const std::string_view cell = line.substr(0, line.find(dialect.separator));
  if (cell.find_first_of(dialect.has_quotes ? "\"\r\n" : "\r\n") != std::string_view::npos) {
    fail(Code::kInvalidOp, "the cell `{:.80}` must be quoted", cell);
  }
  line.remove_prefix(cell.size());
  return std::string(cell);
}

std::string take_quoted_cell(std::string_view& line, const Dialect& dialect) {
  std::string cell;
  while (true) {
    const size_t end = line.find('"', 1);
    if (end == std::string_view::npos)
      fail(Code::kInvalidOp, "`{:.80}` lacks its closing quote", line);
    cell += line.substr(1, end - 1);
    line.remove_prefix(end + 1);
    if (line.empty() || line[0] == dialect.separator) return cell;
    if (line[0] != '"') fail(Code::kInvalidOp, "the quote before `{:.80}` must be doubled", line);
    cell += '"';
  }
}

std::vector<std::string> cells_of(std::string_view line, const Dialect& dialect) {
  std::vector<std::string> cells;
  if (line.empty()) return cells;
  for (int64_t column = 0;; ++column, line.remove_prefix(1)) {
    const bool is_quoted = dialect.has_quotes && line.starts_with('"');
    std::string cell = is_quoted ? take_quoted_cell(line, dialect) : take_plain_cell(line, dialect);
    if (cell == dialect.missing) cell.clear();
    if (dialect.columns.empty() || std::ranges::binary_search(dialect.columns, column)) {
      cells.push_back(std::move(cell));
    }
    if (line.empty() || (!dialect.columns.empty() && column == dialect.columns.back()))
      return cells;
  }
}

// Takes the lines, and each column's default if it has one. A missing cell is left empty.
Tensors split_columns(const Dialect& dialect, const Tensors& in) {
  Tensors columns;
  for (size_t i = 1; i < in.size(); ++i) columns.emplace_back(DType::kString, in[0].extents());
  for (int64_t line = 0; line < in[0].size(); ++line) {
    std::vector<std::string> cells = cells_of(in[0].data<std::string>()[line], dialect);
    if (cells.size() != columns.size()) {
      fail(Code::kInputShape, "line {} has {}, not {}", line, count_of(std::ssize(cells), "cell"),
           columns.size());
    }
    for (size_t i = 0; i < cells.size(); ++i) {
      if (cells[i].empty() && in[i + 1].size() == 0) {
        fail(Code::kInvalidOp, "line {} lacks cell {}, which has no default", line, i);
      }
      columns[i].mutable_data<std::string>()[line] = std::move(cells[i]);
    }
  }
  return columns;
}

Value read_column(Value cells, Value fallback) {
  Graph& graph = cells.graph();
  if (fallback.rank() != 0) require_rank(fallback, 1, "a default");
  const Dim count = product(fallback.shape());
  graph.require_at_least(1, count, "a column cannot have {1} defaults");
  const Value is_missing = ops::equal(cells, ops::zero(graph, DType::kString));
  if (fallback.dtype() != DType::kString) {
    const Value zero = ops::constant(graph, make_strings({}, {"0"}));
    cells = ops::parse_numbers(ops::select(is_missing, zero, cells), fallback.dtype());
  }
  return count == 0 ? cells : ops::select(is_missing, ops::reshape(fallback, {}), cells);
}

Values decode_csv(const OpCall& call) {
  ops::require_type(call[0], DType::kString, "the lines");
  const std::string separator = call.text("field_delim", ",");
  if (separator.size() != 1) fail(Code::kInvalidOp, "`{}` is not one character", separator);
  const Dialect dialect = {separator[0], call.flag("use_quote_delim", true),
                           call.text("na_value", ""), call.integers("select_cols", {})};
  if (!std::ranges::is_sorted(dialect.columns))
    fail(Code::kInvalidOp, "the columns are out of order");
  Values columns =
      ops::routine("SplitColumns", call.inputs(), Types(call.input_count() - 1, call[0].type()),
                   std::bind_front(split_columns, dialect));
  for (int i = 0; i < std::ssize(columns); ++i) columns[i] = read_column(columns[i], call[i + 1]);
  return columns;
}

}  // namespace

void add_csv_ops(OpTable& table) { table.add("DecodeCSV", decode_csv); }

}  // namespace trueshape::tensorflow

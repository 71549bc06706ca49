#include <algorithm>

#include "io/containers/csv/cell.h"
#include "io/containers/csv/layout.h"
#include "io/containers/csv/table.h"
#include "io/containers/text_file.h"

namespace trueshape::csv {
namespace {

template <class T>
Tensor adopt(DType dtype, Extents extents, std::vector<T> values) {
  const auto owner = std::make_shared<std::vector<T>>(std::move(values));
  return Tensor::view(dtype, std::move(extents), owner->data(), owner);
}

class NumberCollector {
 public:
  NumberCollector(const Bytes& text, const Layout& layout, std::optional<size_t> aside)
      : text_(text), layout_(layout), aside_(aside) {}

  void add(const Row& row) {
    for (size_t column = layout_.has_row_names ? 1 : 0;
         column < std::max(row.cells.size(), layout_.is_used.size()); ++column) {
      const Cell cell{row.line, column, column < row.cells.size() ? row.cells[column] : ""};
      if (column == aside_) {
        if (cell.text.empty()) text_.fail("{} is empty", place_of(cell));
        set_aside.push_back(text_of(cell.text));
        (parse_number(cell.text) ? number_aside_ : word_aside_) = cell;
      } else if (column < layout_.is_used.size() && layout_.is_used[column]) {
        add(cell);
      } else if (!cell.text.empty()) {
        text_.fail("{} holds `{}`, but the rows above have nothing there", place_of(cell),
                   cell.shown());
      }
    }
    ++rows_;
  }

  Tensor finish() {
    require_one_decimal_mark();
    if (number_aside_ && word_aside_) {
      text_.fail("{} holds `{}`, but row {} holds a number; use only numbers or only words",
                 place_of(*word_aside_), word_aside_->shown(), number_aside_->line);
    }
    const Extents extents = {rows_, std::ssize(values_) / rows_};
    return integers_.size() == values_.size() ? adopt(DType::kInt64, extents, std::move(integers_))
                                              : adopt(DType::kFloat64, extents, std::move(values_));
  }

  std::vector<std::string> set_aside;

 private:
  struct Cell {
    int64_t line;
    size_t column;
    std::string_view text;

    std::string_view shown() const { return text.substr(0, std::min<size_t>(40, text.find('\n'))); }
  };

  void add(const Cell& cell) {
    const std::optional<Number> number = parse_number(cell.text);
    if (!number) refuse(cell);
    if (number->integer && integers_.size() == values_.size())
      integers_.push_back(*number->integer);
    values_.push_back(number->value);
    if (number->decimal_mark == '.' && !with_point_) with_point_ = cell;
    if (number->decimal_mark == ',' && !with_comma_) with_comma_ = cell;
    if (number->decimal_mark == ',' && !may_be_thousands(cell.text)) comma_is_decimal_ = true;
  }

  [[noreturn]] void refuse(const Cell& cell) const {
    if (cell.text.empty()) text_.fail("{} is empty, where a number is needed", place_of(cell));
    const bool has_digit = cell.text.find_first_of("0123456789") != std::string_view::npos;
    text_.fail("{} holds `{}`, which is not a plain number; {}", place_of(cell), cell.shown(),
               has_digit ? "write it as in -1234.5" : "replace it, or remove its row or column");
  }

  void require_one_decimal_mark() const {
    if (with_comma_ && with_point_) {
      text_.fail("{} holds `{}` but {} holds `{}`; use one decimal mark, and none for thousands",
                 place_of(*with_comma_), with_comma_->text, place_of(*with_point_),
                 with_point_->text);
    }
    if (with_comma_ && !comma_is_decimal_) {
      text_.fail(
          "{} holds `{}`, whose comma may mark decimals or thousands; write a decimal point, "
          "or leave the comma out",
          place_of(*with_comma_), with_comma_->text);
    }
  }

  std::string place_of(const Cell& cell) const {
    const std::string place = fmt::format("row {}, column {}", cell.line, cell.column + 1);
    const bool is_named =
        cell.column < layout_.header.size() && !layout_.header[cell.column].empty();
    return is_named ? fmt::format("{} ({})", place, layout_.header[cell.column]) : place;
  }

  const Bytes& text_;
  const Layout& layout_;
  std::optional<size_t> aside_;
  int64_t rows_ = 0;
  std::vector<double> values_;
  std::vector<int64_t> integers_;  // the same values, as long as all of them are integers
  std::optional<Cell> number_aside_;
  std::optional<Cell> word_aside_;
  std::optional<Cell> with_point_;
  std::optional<Cell> with_comma_;
  bool comma_is_decimal_ = false;
};

std::optional<size_t> find_column(const Bytes& text, const Layout& layout,
                                  std::string_view wanted) {
  if (wanted.empty()) return std::nullopt;
  std::vector<size_t> used;
  for (size_t column = 0; column < layout.is_used.size(); ++column) {
    if (!layout.is_used[column]) continue;
    if (column < layout.header.size() && text_of(layout.header[column]) == wanted) return column;
    used.push_back(column);
  }
  for (const size_t column : used) {
    if (column < layout.header.size() && equal_ignoring_case(layout.header[column], wanted))
      return column;
  }
  const int64_t number = parse_number(wanted).value_or(Number()).integer.value_or(0);
  if (number == -1 && !used.empty()) return used.back();
  if (number >= 1 && number <= std::ssize(used)) return used[number - 1];
  text.fail("there is no column `{}` among its {}{}{}", wanted, used.size(),
            layout.header.empty() ? ", which have no names" : ": ", fmt::join(layout.header, ", "));
}

std::vector<std::string> header_of(const Layout& layout) {
  std::vector<std::string> names;
  for (const std::string_view name : layout.header) {
    if (!name.empty()) names.push_back(text_of(name));
  }
  return names;
}

}  // namespace

std::vector<std::string> read_header(const Bytes& file) {
  return header_of(find_layout(unchecked_text(file)));
}

Table read_numbers(const Bytes& file, std::string_view set_aside) {
  const Bytes text = unchecked_text(file);
  const Layout layout = find_layout(text);
  NumberCollector numbers(text, layout, find_column(text, layout, set_aside));
  RowReader reader(text, layout.separator);
  for (Row row; reader.next(row);) {
    if (row.line >= layout.first_line && !is_decoration(row)) numbers.add(row);
  }
  return {numbers.finish(), header_of(layout), layout.has_row_names, std::move(numbers.set_aside)};
}

}  // namespace trueshape::csv

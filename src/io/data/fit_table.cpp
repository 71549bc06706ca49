#include <algorithm>

#include "core/base/integers.h"
#include "io/containers/csv/table.h"
#include "io/data/fitters.h"

namespace trueshape::data {
namespace {

// The wanted shape that these cells fill, or else their own, for the checker to speak of.
Extents arrange(int64_t rows, int64_t columns, Extents wanted) {
  Extents own = {rows, columns};
  if (wanted.empty()) return rows * columns == 1 ? wanted : own;
  if (wanted.size() == 1) return rows == 1 || columns == 1 ? Extents{rows * columns} : own;

  const std::span sample = std::span(wanted).subspan(1);
  const auto free = std::ranges::find(sample, kFree);
  if (std::ranges::count(sample, kFree) > 1) return own;
  int64_t fixed = 1;
  for (const int64_t size : sample) fixed = checked_multiply(fixed, size == kFree ? 1 : size);

  // The whole table is one sample if it is one sequence of steps, or one grey picture.
  const bool is_one_sample =
      sample.size() >= 2 && columns > 1 && sample[1] == columns &&
      (sample[0] == kFree ? fixed == columns : sample[0] == rows && fixed == rows * columns);
  const int64_t cells = is_one_sample ? rows * columns : columns;
  if (fixed == 0 || (free == sample.end() ? cells != fixed : cells % fixed != 0)) return own;
  if (free != sample.end()) *free = cells / fixed;
  wanted[0] = is_one_sample ? 1 : rows;
  return wanted;
}

bool takes_one_column(const ReportedShape& shape) {
  if (!shape) return false;
  const Extents sizes = sizes_of(shape);
  return sizes.size() < 2 ||
         std::all_of(sizes.begin() + 1, sizes.end(), [](int64_t size) { return size == 1; });
}

// Models do not name their features, so only the user can see that columns are out of order.
std::string describe_columns(const csv::Table& table) {
  constexpr size_t kMostShown = 8;
  if (table.header.empty()) return "no header";
  const std::span shown(table.header.data(), std::min(table.header.size(), kMostShown));
  return fmt::format("{}{}{}", fmt::join(shown, ", "),
                     table.header.size() > kMostShown ? ", ..." : "",
                     table.had_row_names ? "; the unnamed first column is left out" : "");
}

}  // namespace

FittedTensor fit_table(const Item& item, const TensorSpec& wanted) {
  const bool takes_words = wanted.dtype == DType::kString;
  const csv::Table table =
      takes_words ? csv::read_words(item.file, wanted.name, takes_one_column(wanted.shape))
                  : csv::read_numbers(item.file);
  const int64_t rows = table.cells.extent(0);
  const int64_t columns = table.cells.extent(1);
  Tensor tensor = fit_dtype(table.cells, wanted, item.source);
  if (wanted.shape) tensor = tensor.reshaped(arrange(rows, columns, sizes_of(wanted.shape)));

  return {tensor,
          fmt::format("{}: {} of {} ({}), given to `{}` as {} {}", item.source,
                      count_of(rows, "row"), count_of(columns, takes_words ? "text" : "number"),
                      describe_columns(table), wanted.name, tensor.dtype(), tensor.extents())};
}

}  // namespace trueshape::data

#include "io/data/class_names.h"

#include <algorithm>

#include "io/containers/csv/table.h"
#include "io/containers/text_file.h"

namespace trueshape::data {

std::optional<std::vector<std::string>> read_class_names(const Item& item,
                                                         std::optional<int64_t> samples) {
  if (item.kind == Item::Kind::kTable) {
    std::vector<std::string> names = csv::read_names(item.file);
    if (names.empty()) return std::nullopt;
    if (std::ssize(names) - 1 == samples && std::ranges::count(names, names.front()) == 1) {
      names.erase(names.begin());
    }
    return names;
  }
  const Tensor& list = item.tensor;
  const bool is_json = item.file.size() > 0 && looks_like_text(item.file.view());
  if (!is_json || list.dtype() != DType::kString || list.rank() == 0 ||
      list.size() != list.extent(0)) {
    return std::nullopt;
  }
  return std::vector(list.values<std::string>().begin(), list.values<std::string>().end());
}

}  // namespace trueshape::data

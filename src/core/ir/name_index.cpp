#include "core/ir/name_index.h"

#include "core/ir/program.h"

namespace trueshape {

std::string_view without_output_zero(std::string_view name) {
  return name.ends_with(":0") ? name.substr(0, name.size() - 2) : name;
}

void NameIndex::add(std::string_view name, size_t position) {
  positions_.emplace(without_output_zero(name), position);
}

std::optional<size_t> NameIndex::find(std::string_view name) const {
  const auto found = positions_.find(std::string(without_output_zero(name)));
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<size_t> NameIndex::find(const Port& port) const {
  std::optional<size_t> first = find(port.name);
  for (const std::string& alias : port.aliases) {
    const std::optional<size_t> found = find(alias);
    if (found && (!first || *found < *first)) first = found;
  }
  return first;
}

}  // namespace trueshape

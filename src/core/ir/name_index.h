#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace trueshape {

struct Port;

// Finds positions in a list by name, in constant time, as Port::answers_to would: with or without
// ":0". Of several that match, it gives the first.
class NameIndex {
 public:
  NameIndex() = default;
  template <class Range, class Projection>
  NameIndex(const Range& all, Projection name) {
    size_t position = 0;
    for (const auto& each : all) add(std::invoke(name, each), position++);
  }

  // Indexes ports by their names and their aliases.
  template <class Ports>
  static NameIndex of_ports(const Ports& ports) {
    NameIndex index;
    for (size_t i = 0; i < ports.size(); ++i) {
      index.add(ports[i].name, i);
      for (const std::string& alias : ports[i].aliases) index.add(alias, i);
    }
    return index;
  }

  void add(std::string_view name, size_t position);

  std::optional<size_t> find(std::string_view name) const;
  // Returns the first position whose name is the port's name or one of its aliases.
  std::optional<size_t> find(const Port& port) const;

 private:
  std::unordered_map<std::string, size_t> positions_;
};

std::string_view without_output_zero(std::string_view name);

}  // namespace trueshape

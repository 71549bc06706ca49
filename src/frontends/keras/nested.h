#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/containers/json.h"

namespace trueshape::keras {

// What Python passes to and from a layer: a tensor, a constant, or a list or dictionary of these. A
// list or dictionary that holds no tensor at all is a constant.
template <class Leaf>
struct Nested {
  std::optional<Leaf> leaf;
  Json constant;
  std::vector<Nested> items;
  // One for each item of a dictionary. Keras flattens a dictionary in the order of its keys.
  std::vector<std::string> keys;

  bool is_constant() const { return !leaf && items.empty(); }
  bool is_none() const { return is_constant() && constant.is_null(); }

  // The item under `key`, or None.
  const Nested& operator[](std::string_view key) const {
    static const Nested none;
    for (size_t i = 0; i < keys.size(); ++i) {
      if (keys[i] == key) return items[i];
    }
    return none;
  }

  std::vector<Leaf> flatten() const {
    if (leaf) return {*leaf};
    std::vector<Leaf> leaves;
    for (const Nested& item : items) {
      for (Leaf& inner : item.flatten()) leaves.push_back(std::move(inner));
    }
    return leaves;
  }

  // The same structure with `function(leaf)` for each leaf, called in flattened order.
  template <class F>
  auto map(const F& function) const -> Nested<decltype(function(*leaf))> {
    Nested<decltype(function(*leaf))> mapped{.constant = constant, .keys = keys};
    if (leaf) mapped.leaf = function(*leaf);
    for (const Nested& item : items) mapped.items.push_back(item.map(function));
    return mapped;
  }
};

}  // namespace trueshape::keras

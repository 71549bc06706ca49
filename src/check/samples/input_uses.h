// What a model does with the values of its inputs, as far as that decides which are worth trying.
#pragma once

#include <set>

#include "core/ir/program.h"

namespace trueshape::checking {

// What an id chooses among: the rows of a table, the keys of a lookup, classes or branches.
struct IdTable {
  int64_t count = 0;
  int64_t first_id = 0;
  // Null if the ids are the numbers from `first_id` on.
  Tensor keys;
  // Whether the input is text, which the model splits into keys.
  bool is_in_text = false;
  // A constant with a row for each id along its first axis, or null.
  Value table;
};

struct InputUse {
  // For each element, its place in InputUses::choices or -1. Empty if none is an id.
  std::vector<int> choices;
  // The value that marks a step as padding.
  std::optional<double> padding;
};

struct InputUses {
  std::vector<IdTable> choices;
  std::vector<InputUse> inputs;
};

// The inputs of `program` must have static shapes. An element that is used in several choices gets
// the narrowest.
InputUses find_input_uses(const Program& program);

// The numbers that a model compares something with, to decide what it does.
struct Thresholds {
  bool has_branches = false;
  std::set<double> of_branches;
  std::set<double> of_assertions;
  std::set<int64_t> of_sizes;
};

Thresholds find_thresholds(const Program& program);

}  // namespace trueshape::checking

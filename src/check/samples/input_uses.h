// Finds how a model uses the values of its inputs, in order to choose useful test data.
#pragma once

#include <set>

#include "core/ir/program.h"

namespace trueshape::checking {

// What an id selects from: the rows of a table, the keys of a lookup, classes or branches.
struct IdTable {
  int64_t count = 0;
  int64_t first_id = 0;
  // The lookup's keys, or null if the ids are consecutive numbers from `first_id`.
  Tensor keys;
  // Whether the input is text, which the model splits into keys.
  bool is_in_text = false;
  // A constant with a row for each id along its first axis, or null.
  Value table;
};

struct InputUse {
  // For each element, its index in InputUses::choices, or -1. Empty if no element is an id.
  std::vector<int> choices;
  // The value that marks a step as padding.
  std::optional<double> padding;
};

struct InputUses {
  std::vector<IdTable> choices;
  std::vector<InputUse> inputs;
};

// The inputs of `program` must have static shapes. An element that indexes several tables is
// assigned the smallest.
InputUses find_input_uses(const Program& program);

// The constants that a model's branches and assertions compare values or sizes with.
struct Thresholds {
  bool has_branches = false;
  std::set<double> of_branches;
  std::set<double> of_assertions;
  std::set<int64_t> of_sizes;
};

Thresholds find_thresholds(const Program& program);

}  // namespace trueshape::checking

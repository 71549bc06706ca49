// Collects and solves a program's demands on the free sizes of its inputs.
#pragma once

#include "check/size_pattern.h"
#include "core/ir/program.h"

namespace trueshape::checking {

class Requirements {
 public:
  // The program must outlive this.
  explicit Requirements(const Program& program);

  // The requirements as text, simplified where possible, as in "h % 16 == 0".
  std::vector<std::string> statements() const;

  enum class Direction : uint8_t { kDown, kUp };

  // The sizes closest to `wanted` that meet the demands, moving only those that have to. `wanted`
  // has a value for each symbol of the graph.
  std::optional<Extents> nearest(Extents wanted, Direction direction) const;
  // Like the overload above, in whichever direction changes the sizes less.
  std::optional<Extents> nearest(const Extents& wanted) const;

 private:
  // The demands that mention exactly these symbols.
  struct Group {
    // Sets all the symbols to `size` in `sizes`, and returns whether the demands then hold.
    bool admits(int64_t size, Extents& sizes) const;
    bool holds(const Extents& sizes) const;
    // The smallest size from `size` up that meets the lower bounds, or `size` if none is found.
    int64_t least_long_enough(int64_t size, Extents sizes) const;

    std::vector<SymbolId> symbols;
    std::vector<Condition> conditions;
  };

  std::optional<SizePattern> solve(const Group& group) const;
  bool follows_from_square_sizes(const Group& group) const;
  bool holds_for(const Group& group, const Extents& sizes) const;

  const Program& program_;
  std::vector<Group> groups_;
};

}  // namespace trueshape::checking

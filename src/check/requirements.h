// What a program demands of the free sizes of its inputs, solved.
#pragma once

#include "check/size_pattern.h"
#include "core/ir/program.h"

namespace trueshape::checking {

class Requirements {
 public:
  // The program must outlive this.
  explicit Requirements(const Program& program);

  // Plainly where the demands have a pattern, as "h % 16 == 0", and otherwise as they were made.
  std::vector<std::string> statements() const;

  enum class Direction : uint8_t { kDown, kUp };

  // The sizes closest to `wanted` that meet the demands, moving only those that have to. `wanted`
  // has a value for each symbol of the graph.
  std::optional<Extents> nearest(Extents wanted, Direction direction) const;
  // In whichever direction moves them less.
  std::optional<Extents> nearest(const Extents& wanted) const;

 private:
  // The demands that mention exactly these symbols.
  struct Group {
    // Whether they are met when every one of the symbols is `size`.
    bool admits(int64_t size, Extents& sizes) const;
    bool holds(const Extents& sizes) const;
    // The first size from `size` on that meets those of them that are minima, if one is found.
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

#include "frontends/tensorflow/squeeze.h"

#include <algorithm>

#include "core/base/suggest.h"
#include "core/ops/array/movement.h"

namespace trueshape::tensorflow {
namespace {

bool follows_a_free_input(const Graph& graph, const Dim& size) {
  std::vector<SymbolId> free;
  for (const Value input : graph.main().parameters) {
    if (input.is_opaque()) continue;
    for (const Dim& dim : input.shape()) dim.collect_symbols(free);
  }
  std::vector<SymbolId> used;
  size.collect_symbols(used);
  return std::ranges::find_first_of(used, free) != used.end();
}

}  // namespace

Value squeeze_all(Value x, SizeGuess guess) {
  Graph& graph = x.graph();
  ops::Axes axes;
  Shape guessed;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Dim& size = x.dim(axis);
    if (const std::optional<bool> is_one = decide({size, Condition::Relation::kEqual, 1})) {
      if (*is_one) axes.push_back(axis);
    } else if (x.node().follows_opaque) {
      throw TypeNotKnown();
    } else if (!follows_a_free_input(graph, size)) {
      graph.require({max(size - 1, 1 - size), Condition::Relation::kAtLeast, 1},
                    "squeezing an axis whose size depends on data is not supported; name the axes",
                    Code::kUnsupportedOp);
    } else if (guess == SizeGuess::kFirstIsOne && axis == 0) {
      axes.push_back(axis);
    } else {
      guessed.push_back(size);
    }
  }
  if (guessed.empty()) return ops::squeeze(x, axes);

  Finding doubt{.code = Code::kUnknownRank,
                .severity = Severity::kWarning,
                .message = fmt::format("the rank of the result depends on whether {} is 1",
                                       fmt::join(guessed, " or ")),
                .suggestions = {suggest("give the inputs' shapes with {} to check what follows it",
                                        action::GiveShape{})}};
  if (guess == SizeGuess::kNone) {
    graph.note(std::move(doubt));
    throw TypeNotKnown();
  }
  doubt.severity = Severity::kNote;
  doubt.suggestions = {suggest(
      "what follows it is checked for larger sizes; {} checks it for others", action::GiveShape{})};
  graph.note(std::move(doubt));
  return ops::squeeze(x, axes);
}

bool assumes_sizes_above_one(const Program& program) {
  return std::ranges::any_of(program.graph().faults(), [](const Fault& fault) {
    return fault.finding.code == Code::kUnknownRank && fault.finding.severity == Severity::kNote;
  });
}

}  // namespace trueshape::tensorflow

#include "diagnose/input_sizes.h"

#include "base/fail.h"
#include "diagnose/analysis.h"
#include "diagnose/requirements.h"
#include "diagnose/trace.h"
#include "ir/axis_names.h"

namespace trueshape::diagnose {
namespace {

using Shapes = std::vector<ReportedShape>;

// The axes of one input that a mask of Lineage::input_axes holds, and that have a number for a
// size.
std::vector<int> suspect_axes(const Program& program, int input, uint32_t mask) {
  std::vector<int> axes;
  for (size_t bit = 0; bit < program.input_axes().size(); ++bit) {
    const InputAxis place = program.input_axes()[bit];
    if (place.input != input || ((mask >> bit) & 1) == 0) continue;
    if (program.inputs()[input].value.dim(place.axis).is_constant()) axes.push_back(place.axis);
  }
  return axes;
}

// The axes worth freeing together, fewest first. Lineage says which axes a fault came from, but an
// image's height goes with its width, and the batch and the channels are seldom the ones to change.
std::vector<std::vector<int>> axis_sets(const Program& program, int input, uint32_t mask) {
  const std::vector<int> suspects = suspect_axes(program, input, mask);
  if (suspects.empty()) return {};
  const Input& port = program.inputs()[input];
  const int rank = port.value.rank();
  std::vector<int> inner;
  std::vector<int> declared_free;
  for (const int axis : suspect_axes(program, input, ~0U)) {
    if (axis > 0 && axis < rank - 1) inner.push_back(axis);
    const std::optional<Extents>& own = port.declared.shape;
    if (own && std::ssize(*own) == rank && (*own)[axis] < 0) declared_free.push_back(axis);
  }
  std::vector<std::vector<int>> sets;
  for (const std::vector<int>& set : {declared_free, inner, suspects}) {
    const bool is_relevant = std::ranges::find_first_of(set, suspects) != set.end();
    if (is_relevant && std::ranges::count(sets, set) == 0) sets.push_back(set);
  }
  return sets;
}

// The program's input shapes, with a symbol for each of `axes`.
Shapes with_free_axes(const Program& program, int input, const std::vector<int>& axes) {
  Shapes shapes = input_shapes(program);
  Extents pattern;
  for (const Dim& size : program.inputs()[input].value.shape()) pattern.push_back(size.value());
  for (const int axis : axes) pattern[axis] = -1;
  for (const int axis : axes) {
    std::string name(conventional_name(pattern, axis));
    while (std::ranges::count(*shapes[input], ReportedDim(name)) > 0) name += '\'';
    (*shapes[input])[axis] = std::move(name);
  }
  return shapes;
}

struct Cure {
  std::vector<std::string> requirements;
  std::vector<std::string> nearest;  // shapes of the input, as text
};

std::optional<Cure> find_cure(const Question& question, const Program& program, const Fault& fault,
                              int input, const std::vector<int>& axes) {
  const Program freed = question.lower_at(with_free_axes(program, input, axes));
  if (!is_cured(freed, program, fault)) return std::nullopt;
  const Requirements requirements(freed);
  const Value free_input = freed.inputs()[input].value;
  Extents given(freed.graph().symbols().count(), 1);
  for (const int axis : axes) {
    given[*free_input.dim(axis).as_symbol()] = program.inputs()[input].value.dim(axis).value();
  }
  Cure cure{.requirements = requirements.statements()};
  for (const auto direction : {Requirements::Direction::kDown, Requirements::Direction::kUp}) {
    const std::optional<Extents> sizes = requirements.nearest(given, direction);
    if (!sizes) continue;
    Shapes shapes = input_shapes(program);
    for (const int axis : axes) (*shapes[input])[axis] = free_input.dim(axis).evaluate(*sizes);
    const std::string text = to_string(shapes[input]);
    if (std::ranges::count(cure.nearest, text) > 0) continue;
    if (is_cured(question.lower_at(shapes), program, fault)) cure.nearest.push_back(text);
  }
  return cure.nearest.empty() ? std::nullopt : std::optional(cure);
}

// Whether one of these sizes is the user's choice, rather than what the model's file declares.
bool has_chosen_axis(const Input& input, const std::vector<int>& axes) {
  const std::optional<Extents>& own = input.declared.shape;
  if (!own || std::ssize(*own) != input.value.rank()) return true;
  return std::ranges::any_of(axes, [&](int axis) { return input.value.dim(axis) != (*own)[axis]; });
}

}  // namespace

InputBlame blame_input_size(const Question& question, const Program& program, const Fault& fault,
                            std::span<const Fed> data, Finding& finding) {
  const uint32_t mask = input_axes_of(program.graph(), fault);
  for (int position = 0; position < std::ssize(program.inputs()); ++position) {
    const Input& input = program.inputs()[position];
    for (const std::vector<int>& axes : axis_sets(program, position, mask)) {
      const std::optional<Cure> cure = find_cure(question, program, fault, position, axes);
      if (!cure) continue;
      const std::string needs = fmt::format("{}", fmt::join(cure->requirements, " and "));
      const std::string nearest = fmt::format("{}", fmt::join(cure->nearest, " or "));
      if (!has_chosen_axis(input, axes)) {
        // The model disagrees with itself, and either side may be the one to change.
        finding.help = fmt::format("change `{}`, or give `{}` a size that fits it, such as {}",
                                   finding.at, input.name, nearest);
        return InputBlame::kPossible;
      }
      finding.code = Code::kInputShape;
      finding.cause = data.empty() ? input.name : data[position].source;
      finding.message = fmt::format("{} is {}, a size that fails at {}",
                                    data.empty() ? fmt::format("`{}`", input.name) : finding.cause,
                                    input.value.shape(), finding.message);
      finding.help = needs.empty() ? fmt::format("use {}", nearest)
                                   : fmt::format("the model needs {}: use {}", needs, nearest);
      return InputBlame::kCertain;
    }
  }
  return InputBlame::kNone;
}

}  // namespace trueshape::diagnose

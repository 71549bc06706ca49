#include "check/input_sizes.h"

#include "check/analysis.h"
#include "check/rebatching.h"
#include "check/requirements.h"
#include "check/trace.h"
#include "core/base/fail.h"
#include "core/base/places.h"
#include "core/base/suggest.h"
#include "core/ir/axis_names.h"

namespace trueshape::checking {
namespace {

using Shapes = std::vector<ReportedShape>;

// The axes of `input` that are in `mask` (see Lineage::input_axes) and have a constant size.
std::vector<int> suspect_axes(const Program& program, int input, uint32_t mask) {
  std::vector<int> axes;
  for (size_t bit = 0; bit < program.input_axes().size(); ++bit) {
    const InputAxis place = program.input_axes()[bit];
    if (place.input != input || ((mask >> bit) & 1) == 0) continue;
    if (program.inputs()[input].value.dim(place.axis).is_constant()) axes.push_back(place.axis);
  }
  return axes;
}

// The sets of axes to try making symbolic, in order. Lineage says which axes a fault came from, but
// an image's height and width change together, and the batch and the channels are seldom at fault.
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

struct WorkingSizes {
  std::vector<std::string> requirements;
  Shapes nearest;  // the nearest shapes of the input that work
};

std::optional<WorkingSizes> find_working_sizes(const BoundModel& bound_model,
                                               const Program& program, const Fault& fault,
                                               int input, const std::vector<int>& axes) {
  const Program freed = bound_model.lower_at(with_free_axes(program, input, axes));
  if (!is_fixed_in(freed, program, fault)) return std::nullopt;
  const Requirements requirements(freed);
  const Value free_input = freed.inputs()[input].value;
  Extents given(freed.graph().symbols().count(), 1);
  for (const int axis : axes) {
    given[*free_input.dim(axis).as_symbol()] = program.inputs()[input].value.dim(axis).value();
  }
  WorkingSizes working_sizes{.requirements = requirements.statements()};
  for (const auto direction : {Requirements::Direction::kDown, Requirements::Direction::kUp}) {
    const std::optional<Extents> sizes = requirements.nearest(given, direction);
    if (!sizes) continue;
    Shapes shapes = input_shapes(program);
    for (const int axis : axes) (*shapes[input])[axis] = free_input.dim(axis).evaluate(*sizes);

    if (std::ranges::count(working_sizes.nearest, shapes[input]) > 0) continue;
    if (is_fixed_in(bound_model.lower_at(shapes), program, fault))
      working_sizes.nearest.push_back(shapes[input]);
  }
  return working_sizes.nearest.empty() ? std::nullopt : std::optional(working_sizes);
}

// Whether the user chose the size of any of `axes`, rather than the model's file declaring it.
bool has_chosen_axis(const Input& input, const std::vector<int>& axes) {
  const std::optional<Extents>& own = input.declared.shape;
  if (!own || std::ssize(*own) != input.value.rank()) return true;
  return std::ranges::any_of(axes, [&](int axis) { return input.value.dim(axis) != (*own)[axis]; });
}

// Restores the sizes that the model's file declares for the input, if that removes the fault.
// Making an axis symbolic cannot find this fix when a layer needs a constant, as for the channels.
std::optional<WorkingSizes> find_declared_working_sizes(const BoundModel& bound_model,
                                                        const Program& program, const Fault& fault,
                                                        int input) {
  const std::optional<Extents>& own = program.inputs()[input].declared.shape;
  Shapes shapes = input_shapes(program);
  ReportedShape& shape = shapes[input];
  if (!own || !shape || own->size() != shape->size()) return std::nullopt;
  const ReportedShape chosen = shape;
  for (size_t axis = 0; axis < own->size(); ++axis) {
    if ((*own)[axis] >= 0) (*shape)[axis] = (*own)[axis];
  }
  if (shape == chosen || !is_fixed_in(bound_model.lower_at(shapes), program, fault))
    return std::nullopt;
  return WorkingSizes{.nearest = {shape}};
}

// A suggestion for each of the nearest working shapes. The text `lead` precedes the first.
std::vector<Suggestion> suggest_sizes(const std::string& lead, const Input& input,
                                      const WorkingSizes& working_sizes) {
  std::vector<Suggestion> all;
  for (const ReportedShape& shape : working_sizes.nearest)
    all.push_back(suggest("{}{}", all.empty() ? lead : "", action::ReshapeData{input.name, shape}));
  return all;
}

void blame_choice(const Input& input, const InputData* data, const WorkingSizes& working_sizes,
                  Finding& finding) {
  finding.code = Code::kInputShape;
  set_cause(finding, data ? Place::Kind::kData : Place::Kind::kInput,
            data ? data->source : input.name);
  finding.message = fmt::format("{} is {}, a size that fails at {}",
                                data ? data->source : fmt::format("`{}`", input.name),
                                input.value.shape(), finding.message);
  finding.arguments.push_back({"found", reported(input.value.shape())});
  std::string lead = "use ";
  if (!working_sizes.requirements.empty()) {
    const std::string needs = fmt::to_string(fmt::join(working_sizes.requirements, " and "));
    finding.arguments.push_back({"requires", needs});
    lead = fmt::format("the model needs {}: use ", needs);
  }
  finding.suggestions = suggest_sizes(lead, input, working_sizes);
}

}  // namespace

InputBlame blame_input_size(const BoundModel& bound_model, const Program& program,
                            const Fault& fault, std::span<const InputData> data, Finding& finding) {
  const uint32_t mask = input_axes_of(program.graph(), fault);
  for (int position = 0; position < std::ssize(program.inputs()); ++position) {
    const Input& input = program.inputs()[position];
    std::optional<WorkingSizes> working_sizes;
    for (const std::vector<int>& axes : axis_sets(program, position, mask)) {
      working_sizes = find_working_sizes(bound_model, program, fault, position, axes);
      if (!working_sizes) continue;
      if (has_chosen_axis(input, axes)) break;
      // The model fails at its own declared sizes, so either the layer or the input may be wrong.
      finding.suggestions =
          suggest_sizes(fmt::format("change `{}`, or give `{}` a size that fits it, such as ",
                                    finding.at, input.name),
                        input, *working_sizes);
      return InputBlame::kPossible;
    }
    if (!working_sizes)
      working_sizes = find_declared_working_sizes(bound_model, program, fault, position);
    if (!working_sizes) continue;
    blame_choice(input, data.empty() ? nullptr : &data[position], *working_sizes, finding);
    if (has_chosen_axis(input, {0})) {
      std::vector<Suggestion> advice = advise_rebatching(bound_model, position);
      if (!advice.empty()) finding.suggestions = std::move(advice);
    }
    return InputBlame::kCertain;
  }
  return InputBlame::kNone;
}

}  // namespace trueshape::checking

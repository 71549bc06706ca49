#include "check/samples/freed_sizes.h"

#include "check/requirements.h"
#include "check/samples/batch_runs.h"
#include "convert/batch/reshapes.h"
#include "core/base/fail.h"
#include "core/ir/builtin_ops.h"
#include "core/ir/rewrite.h"

namespace trueshape::checking {
namespace {

std::vector<NamedShape> named_shapes(std::span<const std::string> names,
                                     std::span<const ReportedShape> shapes) {
  std::vector<NamedShape> named;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!names[i].empty() && shapes[i]) named.push_back({names[i], *shapes[i]});
  }
  return named;
}

// Whether the requirements allow `symbol` a size other than its current one and other than 1, which
// may pass only by broadcasting.
bool can_move(const Requirements& requirements, Extents sizes, SymbolId symbol) {
  const int64_t old = sizes[symbol];
  using enum Requirements::Direction;
  return std::ranges::any_of(std::array{kDown, kUp}, [&](Requirements::Direction direction) {
    sizes[symbol] = std::max<int64_t>(old + (direction == kUp ? 1 : -1), 1);
    const std::optional<Extents> found = requirements.nearest(sizes, direction);
    return found && (*found)[symbol] != old && (*found)[symbol] > 1;
  });
}

}  // namespace

Options at_own_batch(const BoundModel& asked, Options options) {
  const Program& program = asked.declared();
  const auto change = converting::find_batch_change(asked.model(), program);
  if (!change) return options;
  options.shapes.clear();
  for (const Feed& feed :
       converting::options_with_batch(program, change->axes, change->old_size).feeds) {
    if (feed.shape) options.shapes.push_back({feed.name, *feed.shape});
  }
  return options;
}

NewShapes::NewShapes(const BoundModel& asked, const ModelFile& result, const LowerOptions& part)
    : asked_(asked.declared()),
      result_(result),
      part_{.outputs = part.outputs, .signature = part.signature, .tags = part.tags} {
  if (std::ranges::none_of(asked_.options().feeds,
                           [](const Feed& feed) { return feed.shape.has_value(); }))
    return;
  change_ = converting::find_batch_change(asked.model(), asked_);
  const BoundModel own(result, part_);
  const std::vector<Input>& inputs = own.declared().inputs();
  for (const Input& input : asked_.inputs()) {
    const auto same = std::ranges::find_if(
        inputs, [&](const Input& each) { return each.answers_to(input.name); });
    names_.push_back(same != inputs.end()                      ? same->name
                     : inputs.size() == asked_.inputs().size() ? inputs[names_.size()].name
                                                               : "");
  }
  if (!change_) return;
  std::erase_if(change_->axes, [&](const InputAxis& each) { return names_[each.input].empty(); });
  if (change_->axes.empty()) change_.reset();
}

Options NewShapes::options_at(const std::vector<ReportedShape>& shapes) const {
  Options options = part_;
  options.shapes = named_shapes(names_, shapes);
  return options;
}

Options NewShapes::options_with_batch(const ReportedDim& batch) const {
  return options_at(converting::shapes_with_batch(asked_, change_->axes, batch));
}

std::vector<InputAxis> NewShapes::batch_axes_in(const Program& program) const {
  std::vector<InputAxis> axes = change_->axes;
  for (InputAxis& each : axes) {
    const auto same = std::ranges::find(program.inputs(), names_[each.input], &Input::name);
    each.input = static_cast<int>(same - program.inputs().begin());
  }
  return axes;
}

// The first axis need not be a batch. It may be the height of a single image or the length of an
// audio clip, and those may rightly have requirements.
bool NewShapes::is_surely_batch() const {
  const auto [position, axis] = change_->axes.front();
  const Input& input = asked_.inputs()[position];
  if (to_string(input.value.dim(axis)).starts_with("batch")) return true;
  const Extents old = input.declared.shape.value_or(Extents());
  for (size_t other = 1; other < old.size(); ++other) {
    if (old[other] >= 0 && input.value.dim(static_cast<int64_t>(other)) != old[other]) return false;
  }
  return old.size() > 1;
}

std::optional<Finding> NewShapes::find_limit() const {
  if (names_.empty()) return std::nullopt;
  const std::optional<Finding> limit =
      change_ && is_surely_batch() ? find_batch_limit() : std::nullopt;
  return limit ? limit : find_pinned_size();
}

std::optional<Finding> NewShapes::find_batch_limit() const {
  const BoundModel free(result_, options_with_batch(converting::kBatchSymbol));
  const Graph& graph = free.declared().graph();
  const converting::BatchSize batch(free.declared(), batch_axes_in(free.declared()),
                                    change_->old_size);
  std::map<OriginId, std::string> reasons;
  for_each_node(graph.main(), [&](const Node& node) {
    // If a fixed new size was requested, the ordinary check tests the demands at that size.
    if (!change_->new_size && batch.is_limited_by(node))
      reasons.emplace(node.origin, "still requires " + to_string(node.as<Require>()->condition));
    if (batch.is_cut_short_by(node))
      reasons.emplace(node.origin, "takes only the first " + count_of(change_->old_size, "sample"));
  });
  for (OriginId id = 0; !holds_layers(result_.format) && id < graph.origins().size(); ++id) {
    if (converting::ReshapeEdit::find(graph.origins()[id], batch, false))
      reasons.emplace(id, "would mix up the samples");
  }
  if (reasons.empty()) return std::nullopt;

  const auto& [id, reason] = *reasons.begin();
  const Origin& origin = graph.origins()[id];
  std::string name = origin.name;
  // Conversion gives an output's name to a node of its own, and renames the node that had it.
  for (const Port& output : free.declared().outputs()) {
    const bool is_new = std::ranges::count(asked_.graph().origins(), name, &Origin::name) == 0;
    if (is_new && std::ranges::count(origin.outputs, output.value) > 0) name = output.name;
  }
  return Finding{
      .code = Code::kInputShape,
      .message = fmt::format("the batch size of `{}` cannot be changed from {}: `{}` ({}) {}",
                             asked_.inputs()[change_->axes.front().input].name, change_->old_size,
                             name, origin.op, reason),
      .at = name,
      .cause = name};
}

std::optional<Finding> NewShapes::find_pinned_size() const {
  const BoundModel bound_model(result_, options_at(input_shapes(asked_)));
  const Program& program = bound_model.declared();
  Extents sizes(program.graph().symbols().count(), 1);
  std::vector<std::pair<SymbolId, const Input*>> freed;
  for (size_t i = 0; i < names_.size(); ++i) {
    const auto own = std::ranges::find(program.inputs(), names_[i], &Input::name);
    const Extents old = asked_.inputs()[i].declared.shape.value_or(Extents());
    if (own == program.inputs().end() || own->value.is_opaque() ||
        own->value.rank() != std::ssize(old))
      continue;
    for (int axis = 0; axis < own->value.rank(); ++axis) {
      const std::optional<SymbolId> symbol = own->value.dim(axis).as_symbol();
      if (!symbol || old[axis] < 1) continue;
      sizes[*symbol] = old[axis];
      freed.emplace_back(*symbol, &asked_.inputs()[i]);
    }
  }
  const Requirements requirements(program);
  const std::optional<Extents> start = freed.empty() ? std::nullopt : requirements.nearest(sizes);
  for (const auto& [symbol, input] : freed) {
    if (!start || (*start)[symbol] != sizes[symbol] || can_move(requirements, *start, symbol))
      continue;
    return Finding{.code = Code::kInputShape,
                   .message = fmt::format(
                       "the size {} of `{}` cannot be freed: the model works only where it is {}",
                       program.graph().symbols().name(symbol), input->name, sizes[symbol]),
                   .at = input->name,
                   .cause = input->name};
  }
  return std::nullopt;
}

std::optional<Finding> NewShapes::find_wrong_batch(std::optional<int> threads) const {
  // Keras layers treat every sample alike, so only graphs need this test.
  if (!change_ || !is_surely_batch() || holds_layers(result_.format)) return std::nullopt;
  const BoundModel free(result_, options_with_batch(converting::kBatchSymbol));
  const int64_t old = change_->old_size;
  return compare_batch_sizes(free, batch_axes_in(free.declared()), old,
                             change_->new_size ? Extents{*change_->new_size} : Extents{old + 2, 1},
                             threads);
}

}  // namespace trueshape::checking

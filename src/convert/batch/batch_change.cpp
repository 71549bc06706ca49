#include "convert/batch/batch_change.h"

#include <algorithm>

#include "convert/batch/batch_size.h"

namespace trueshape::converting {
namespace {

constexpr int64_t kLargestBuiltBatch = 4096;

// The input's batch axis. Empty unless the user gave the input a shape of its declared rank.
std::optional<int> batch_axis_of(const Input& input, const Program& asked) {
  const bool is_shaped = std::ranges::any_of(asked.options().feeds, [&](const Feed& feed) {
    return feed.shape && input.answers_to(feed.name);
  });
  if (!is_shaped || input.value.is_opaque() || input.value.rank() == 0 ||
      (input.declared.shape && std::ssize(*input.declared.shape) != input.value.rank()))
    return std::nullopt;
  const Shape& shape = input.value.shape();
  const auto named = std::ranges::find_if(shape, [](const Dim& size) {
    return to_string(size) == "batch" || to_string(size) == kBatchSymbol;
  });
  return named == shape.end() ? 0 : static_cast<int>(named - shape.begin());
}

// The only batch size that the model's demands allow, if there is just one. A size of 1 counts only
// if no other works, since it may pass by broadcasting.
std::optional<int64_t> demanded_size(const BatchSize& batch) {
  std::optional<int64_t> found;
  for (int64_t size = 1; size <= kLargestBuiltBatch; ++size) {
    if (!batch.admits(size)) continue;
    if (found > 1) return std::nullopt;
    found = size;
  }
  return found;
}

}  // namespace

std::optional<BatchChange> find_batch_change(const ModelFile& model, const Program& asked) {
  // Inputs whose batch size the file fixes take priority over those where the file leaves it free.
  std::optional<BatchChange> fixed;
  std::optional<BatchChange> free;
  const auto size_on = [&](const BatchChange& change) {
    return asked.inputs()[change.axes.front().input].value.dim(change.axes.front().axis);
  };
  for (int i = 0; i < std::ssize(asked.inputs()); ++i) {
    const Input& input = asked.inputs()[i];
    const std::optional<int> axis = batch_axis_of(input, asked);
    if (!axis) continue;
    const int64_t old = input.declared.shape ? (*input.declared.shape)[*axis] : -1;
    const Dim& now = input.value.dim(*axis);
    if (old == 0 || now == old) continue;
    const auto wanted = now.is_constant() ? std::optional(now.value()) : std::nullopt;
    std::optional<BatchChange>& change = old > 0 ? fixed : free;
    if (!change) change = {.old_size = old, .new_size = wanted};
    const bool is_alike =
        old > 0 ? change->new_size == wanted : change->axes.empty() || size_on(*change) == now;
    if (change->old_size == old && is_alike) change->axes.push_back({i, *axis});
  }
  if (fixed && free && size_on(*fixed) == size_on(*free))
    fixed->axes.insert(fixed->axes.end(), free->axes.begin(), free->axes.end());
  // Giving a number for a free batch size only describes the data, so the model needs no change.
  std::optional<BatchChange> change = fixed || !free || free->new_size ? fixed : free;
  if (!change) return std::nullopt;

  // The declared size may have been edited without the rest of the model, so test the demands too.
  const Program freed = lower(model, options_with_batch(asked, change->axes, kBatchSymbol));
  const BatchSize batch(freed, change->axes, std::max<int64_t>(change->old_size, 1));
  if (change->old_size < 0 || !batch.admits(change->old_size))
    change->old_size = demanded_size(batch).value_or(change->old_size);
  return change->old_size < 0 || change->old_size == change->new_size ? std::nullopt : change;
}

std::vector<ReportedShape> shapes_with_batch(const Program& asked, std::span<const InputAxis> axes,
                                             const ReportedDim& batch) {
  std::vector<ReportedShape> shapes;
  for (const Input& input : asked.inputs()) shapes.push_back(reported(input.value.type().shape));
  for (const auto& [input, axis] : axes) (*shapes[input])[axis] = batch;
  return shapes;
}

LowerOptions options_with_batch(const Program& asked, std::span<const InputAxis> axes,
                                const ReportedDim& batch) {
  LowerOptions options = asked.options();
  const std::vector<ReportedShape> shapes = shapes_with_batch(asked, axes, batch);
  for (const InputAxis& each : axes) {
    const Input& input = asked.inputs()[each.input];
    const auto named = std::ranges::find_if(
        options.feeds, [&](const Feed& feed) { return input.answers_to(feed.name); });
    (named != options.feeds.end() ? *named : options.feeds.emplace_back(Feed{input.name})).shape =
        shapes[each.input];
  }
  return options;
}

}  // namespace trueshape::converting

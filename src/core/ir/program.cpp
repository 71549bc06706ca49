#include "core/ir/program.h"

#include <algorithm>

#include "core/ir/axis_names.h"

namespace trueshape {
namespace {

// Free sizes of inputs are taken to be positive. A run is lowered anew for its own sizes, so
// empty inputs still work.
constexpr Interval kFreeSize = {1, Interval::kUnbounded};

}  // namespace

bool Port::answers_to(std::string_view wanted) const {
  const auto matches = [&](std::string_view known) {
    return without_output_zero(known) == without_output_zero(wanted);
  };
  return matches(name) || std::ranges::any_of(aliases, matches);
}

Program::Program(LowerOptions options)
    : options_(std::move(options)),
      feeds_(options_.feeds, &Feed::name),
      graph_(std::make_unique<Graph>()) {}

Dim Program::named_size(const std::string& name) {
  const auto [found, is_new] = named_sizes_.try_emplace(name);
  if (is_new) found->second = graph_->symbols().create(name, kFreeSize);
  return found->second;
}

Shape Program::input_shape(const InputDeclaration& declared, const Feed* feed) {
  Shape shape;
  if (feed && feed->shape) {
    for (const ReportedDim& dim : *feed->shape) {
      const auto* number = std::get_if<int64_t>(&dim);
      shape.push_back(number ? Dim(*number) : named_size(std::get<std::string>(dim)));
    }
    return shape;
  }
  for (int axis = 0; axis < std::ssize(*declared.shape); ++axis) {
    const int64_t size = (*declared.shape)[axis];
    if (size >= 0) {
      shape.emplace_back(size);
    } else if (axis == 0 && declared.is_keras_batch) {
      shape.push_back(named_size("batch"));
    } else {
      shape.push_back(
          graph_->symbols().create(conventional_name(*declared.shape, axis), kFreeSize));
    }
  }
  return shape;
}

Value Program::add_input(InputDeclaration declared) {
  Input input{{declared.name, declared.aliases, {}}, std::move(declared)};
  const std::optional<size_t> named = feeds_.find(input);
  const Feed* feed = named ? &options_.feeds[*named] : nullptr;

  Type type{input.declared.dtype, std::nullopt};
  if (input.declared.shape || (feed && feed->shape)) type.shape = input_shape(input.declared, feed);
  for (int axis = 0; type.shape && axis < std::ssize(*type.shape); ++axis) {
    // The lineage has one bit for each input axis, so any further axes are not traced.
    if (input_axes_.size() == std::numeric_limits<uint32_t>::digits) break;
    (*type.shape)[axis].lineage.input_axes = uint32_t{1} << input_axes_.size();
    input_axes_.push_back({static_cast<int>(inputs_.size()), axis});
  }
  const auto added =
      graph_->expand({input.name, "Input"}, [&] { return Values{graph_->parameter(type)}; });
  input.value = added ? added->front() : graph_->parameter({type.dtype, std::nullopt});
  return inputs_.emplace_back(std::move(input)).value;
}

void Program::add_output(Port output) {
  graph_->main().results.push_back(output.value);
  outputs_.push_back(std::move(output));
}

}  // namespace trueshape

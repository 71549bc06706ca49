#include <algorithm>

#include "frontends/keras/layers/common.h"
#include "frontends/keras/layers/resizing.h"

namespace trueshape::keras {
namespace {

Dim sample_size(Value x) {
  require_min_rank(x, 1, "the input");
  return product(std::span(x.shape()).subspan(1));
}

Value flatten(const LayerCall& call) {
  Value x = call.input();
  const bool channels_first = is_channels_first(call);
  if (x.is_opaque()) return with_rank(x, 2);
  if (channels_first && x.rank() > 1) x = ops::to_channels_last(x);
  return ops::reshape(x, {x.dim(0), sample_size(x)});
}

Value reshape(const LayerCall& call) {
  const Value x = call.input();
  Shape shape;
  for (const Json& size : call.config["target_shape"].as_array()) {
    shape.emplace_back(size.is_null() ? -1 : size.as_integer());
  }
  if (x.is_opaque()) return with_rank(x, static_cast<int>(shape.size()) + 1);

  // Sizes are checked for one sample, so that the batch size cannot hide a wrong size.
  const auto free = std::ranges::find(shape, Dim(-1));
  if (free == shape.end()) {
    call.graph().require_equal(sample_size(x), product(shape),
                               "each sample has {0} elements, but the target shape holds {1}");
  } else {
    *free = 1;
    if (std::ranges::any_of(shape, [](const Dim& size) { return size.value() < 1; })) {
      fail(Code::kInvalidOp, "{} is no shape", call.config["target_shape"].dump());
    }
    *free = call.graph().require_multiple(
        sample_size(x), product(shape),
        "each sample has {0} elements, but the target shape needs a multiple of {1}");
  }
  shape.insert(shape.begin(), x.dim(0));
  return ops::reshape(x, shape);
}

Value permute(const LayerCall& call) {
  ops::Axes order = call.config.integers("dims");
  order.insert(order.begin(), 0);
  return ops::transpose(with_rank(call.input(), static_cast<int>(order.size())), order);
}

Value repeat_vector(const LayerCall& call) {
  const Value x = with_rank(call.input(), 2);
  return ops::broadcast_to(ops::expand_dims(x, 1), {x.dim(0), call.config.size("n"), x.dim(1)});
}

// How much to add to, or take from, each end of each axis.
struct Margins {
  Shape before;
  Shape after;
};

// The setting is one number for all, a number for each axis, or a pair for each axis. In one
// dimension it is a number or a pair.
Margins margins_of(const LayerCall& call, std::string_view key, int rank) {
  const auto item = [&](const Json& json, int index, int count) {
    if (!json.is_array()) return json;
    if (std::ssize(json.as_array()) != count) call.config.reject(key);
    return unwrapped(json.at(index));
  };
  Margins margins{Shape(rank + 2), Shape(rank + 2)};
  const int first = is_channels_first(call) ? 2 : 1;
  for (int axis = 0; axis < rank; ++axis) {
    const Json pair = rank == 1 ? call.config[key] : item(call.config[key], axis, rank);
    const int64_t before = item(pair, 0, 2).as_integer();
    const int64_t after = item(pair, 1, 2).as_integer();
    if (before < 0 || after < 0) fail(Code::kInvalidOp, "`{}` cannot be negative", key);
    margins.before[first + axis] = before;
    margins.after[first + axis] = after;
  }
  return margins;
}

Value zero_padding(const LayerCall& call, int rank) {
  const auto [before, after] = margins_of(call, "padding", rank);
  return ops::pad(with_rank(call.input(), rank + 2), before, after);
}

Value cropping(const LayerCall& call, int rank) {
  const auto [before, after] = margins_of(call, "cropping", rank);
  const Value x = with_rank(call.input(), rank + 2);
  Shape kept = x.shape();
  for (size_t axis = 0; axis < kept.size(); ++axis) {
    const Dim cut = before[axis] + after[axis];
    if (cut == 0) continue;
    call.graph().require_at_least(kept[axis], cut + 1,
                                  "cropping needs a size of {1} or more, not {0}");
    kept[axis] = kept[axis] - cut;
  }
  return ops::slice(x, ops::checked_region(x, before, kept));
}

Value up_sampling(const LayerCall& call, int rank) {
  const std::vector<int64_t> factors = call.config.sizes("size", rank, 2);
  return with_channels_last(call, call.input(), rank, [&](Value x) {
    if (rank == 2) {
      ops::Resampling resampling = resampling_of(call, "nearest");
      // TensorFlow.js samples on the legacy grid. For nearest-neighbour sampling, the grids agree.
      if (call.generation() == Generation::kTfjs &&
          resampling.method != ops::Resampling::Method::kNearest) {
        resampling.grid = ops::Resampling::Grid::kLegacy;
      }
      return ops::resize(x, x.dim(1) * factors[0], x.dim(2) * factors[1], resampling);
    }
    for (int axis = 0; axis < rank; ++axis) x = repeat_elements(x, axis + 1, factors[axis]);
    return x;
  });
}

bool is_bilinear(const Layer& layer) { return layer.config["interpolation"] == Json("bilinear"); }

}  // namespace

LayerDefinitions reshaping_layers() {
  static constexpr LayerDefinition kLayers[] = {
      {.names = "Cropping1D Cropping3D", .expand = cropping},
      {.names = "Cropping2D", .expand = cropping, .tfjs = {.free_sizes = FreeSizes::kMadeNegative}},
      {.names = "Flatten", .expand = flatten, .axes = {.flattens = true}},
      {.names = "Permute", .expand = permute},
      {.names = "RepeatVector", .expand = repeat_vector},
      {.names = "Reshape", .expand = reshape, .tfjs = {.free_sizes = FreeSizes::kLeftOpen}},
      {.names = "UpSampling1D UpSampling3D", .expand = up_sampling},
      {.names = "UpSampling2D", .expand = up_sampling, .tfjs = {.may_differ = is_bilinear}},
      {.names = "ZeroPadding1D",
       .expand = zero_padding,
       .versions = {.lacked = {kNoDataFormatInKeras2}}},
      {.names = "ZeroPadding2D ZeroPadding3D", .expand = zero_padding},
  };
  return kLayers;
}

}  // namespace trueshape::keras

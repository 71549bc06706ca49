#include "diff/folding.h"

#include <algorithm>
#include <cmath>

#include "check/samples/tensor_difference.h"
#include "core/base/elements.h"
#include "core/base/fail.h"
#include "core/base/word_list.h"
#include "frontends/keras/layer_definition.h"
#include "frontends/tensorflow/flat_graph.h"

namespace trueshape::checking {
namespace {

constexpr std::string_view kShiftingOps = "Add AddV2 BiasAdd Sub";
constexpr std::string_view kScalingOps =
    "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 Mul RealDiv";

bool is_scaling_layer(const RecordedTensor& recorded) {
  return keras::definition_of(recorded.op).axes.scales_channels;
}

// The scales and shifts that follow `recorded`, each the only reader of the one before.
std::vector<const RecordedTensor*> foldables_after(const Recording& side,
                                                   const RecordedTensor& recorded) {
  std::vector<const RecordedTensor*> chain;
  for (const RecordedTensor* last = &recorded;; last = chain.back()) {
    const auto reads_last = [&](const RecordedTensor& reader) {
      return std::ranges::any_of(reader.sources,
                                 [&](size_t source) { return &side.tensors[source] == last; });
    };
    const auto reader = std::ranges::find_if(side.tensors, reads_last);
    if (std::ranges::count_if(side.tensors, reads_last) != 1 || !is_foldable(*reader)) return chain;
    chain.push_back(&*reader);
  }
}

const RecordedTensor* find_norm(const Recording& side, const RecordedTensor& layer) {
  const std::vector<const RecordedTensor*> chain = foldables_after(side, layer);
  const auto norm = std::ranges::find_if(chain, [](const RecordedTensor* recorded) {
    return is_scaling_layer(*recorded) || is_among(recorded->op, kScalingOps);
  });
  return norm == chain.end() ? nullptr : *norm;
}

// The factor for each channel that brings `from` closest to `to`. Channels vary fastest in both.
std::vector<double> fit_scales(const Tensor& from, const Tensor& to, int64_t channels) {
  std::vector<double> scales(channels);
  std::vector<double> squares(channels);
  for (int64_t i = 0; i < from.size(); ++i) {
    const auto x = load<double>(from, i);
    scales[i % channels] += x * load<double>(to, i);
    squares[i % channels] += x * x;
  }
  for (int64_t i = 0; i < channels; ++i) scales[i] = squares[i] == 0 ? 1 : scales[i] / squares[i];
  return scales;
}

Tensor scaled(const Tensor& tensor, const std::vector<double>& scales) {
  Tensor result = tensor.clone();
  for (int64_t i = 0; i < result.size(); ++i) {
    store(result, i, load<double>(tensor, i) * scales[i % scales.size()]);
  }
  return result;
}

// Whether `to` is `from` with some number added to each channel.
bool is_shifted(const Tensor& from, const Tensor& to, int64_t channels, double tolerance) {
  if (from.size() != to.size()) return false;
  Tensor shifted = from.reshaped(to.extents()).clone();
  for (int64_t i = 0; i < shifted.size(); ++i) {
    const double shift = load<double>(to, i % channels) - load<double>(from, i % channels);
    store(shifted, i, load<double>(from, i) + shift);
  }
  return agree(shifted, to, tolerance);
}

// The other side's kernel that best matches one of ours, allowing any scale for each channel.
struct KernelMatch {
  const RecordedTensor* owner = nullptr;
  std::string name;  // the name of our kernel
  std::vector<double> scales;
  double distance = HUGE_VAL;
};

KernelMatch match_kernel(const NamedWeight& weight, int64_t channels, const Recording& other) {
  const Tensor kernel = weight.tensor.read();
  KernelMatch best{.name = weight.name};
  for (const RecordedTensor& recorded : other.tensors) {
    for (const NamedWeight& candidate : recorded.weights) {
      if (candidate.tensor.extents() != kernel.extents()) continue;
      const Tensor theirs = candidate.tensor.read();
      std::vector<double> scales = fit_scales(kernel, theirs, channels);
      const double distance = relative_difference(scaled(kernel, scales), theirs);
      if (distance < best.distance) best = {&recorded, weight.name, std::move(scales), distance};
    }
  }
  return best;
}

}  // namespace

bool is_foldable(const RecordedTensor& recorded) {
  // A graph's Add has its constant operand as a weight. Keras's Add has none, and is not foldable.
  const bool has_constant_operand =
      !recorded.weights.empty() &&
      (is_among(recorded.op, kShiftingOps) || is_among(recorded.op, kScalingOps));
  return recorded.sources.size() == 1 && (has_constant_operand || is_scaling_layer(recorded));
}

std::optional<UnfoldedLayer> find_unfolded(const Recording& side, const RecordedTensor& ours,
                                           const Recording& other, const RecordedTensor& theirs) {
  const RecordedTensor* norm = find_norm(side, ours);
  if (!norm || find_norm(other, theirs) || ours.tensor.rank() < 2 || ours.tensor.size() == 0) {
    return std::nullopt;
  }
  return UnfoldedLayer{&ours, norm};
}

FoldedComparison compare_folded(const UnfoldedLayer& unfolded, const Recording& other,
                                const RecordedTensor& theirs, double tolerance) {
  const auto& [layer, norm] = unfolded;
  const int64_t channels = layer->tensor.extent(-1);
  // A separable convolution has two kernels, and the norm goes into the last.
  KernelMatch last;
  for (const NamedWeight& weight : layer->weights) {
    if (weight.tensor.extents().size() < 2) continue;
    last = match_kernel(weight, weight.tensor.size() % channels == 0 ? channels : 1, other);
    if (!last.owner || last.distance <= tolerance) continue;
    return {layer, &theirs,
            fmt::format("the weight `{}` is off by {:.3g} of its largest value, even with `{}` "
                        "folded into it",
                        last.name, last.distance, norm->name)};
  }
  if (!last.owner) return {layer, &theirs};
  const Tensor product = scaled(layer->tensor, last.scales);
  if (!is_shifted(product, last.owner->tensor, channels, tolerance)) return {layer, &theirs};

  // Any scale fits a single row, so the scales can be compared only if there are several rows.
  const bool scales_agree =
      product.size() > channels && is_shifted(product, norm->tensor, channels, tolerance);
  const std::string suspects =
      scales_agree
          ? fmt::format("its offset or mean differs, or else the bias of `{}`", layer->name)
      : product.size() > channels
          ? "its scale, variance or epsilon differs"
          : fmt::format("it differs, or else the bias of `{}`", layer->name);
  const std::vector<const RecordedTensor*> shifts = foldables_after(other, *last.owner);
  return {norm, shifts.empty() ? last.owner : shifts.back(),
          fmt::format("{} has it folded into the kernel of `{}`, which is otherwise the same: {}",
                      other.file, layer->name, suspects)};
}

}  // namespace trueshape::checking

#include "engine/passes/tuned/layer.h"

#include "core/base/os.h"
#include "engine/cpu/convolution/transposed_convolution.h"
#include "engine/cpu/convolution/winograd.h"
#include "engine/cpu/copy.h"
#include "engine/cpu/matmul.h"

namespace trueshape::passes {
namespace {

using cpu::Convolution;
using cpu::Workspace;
using Kind = Layer::Kind;

const float* data_or_null(const std::vector<float>& values) {
  return values.empty() ? nullptr : values.data();
}

// A layer's weights in the form that one of its kernels reads.
class Packing {
 public:
  Packing(const Layer& layer, int winograd_tile)
      : layer_(layer), tile_(winograd_tile), convolution_(layer.convolution(kAnyExtents)) {}

  size_t bytes() const { return floats() * sizeof(float); }

  const float* pack(Workspace& workspace, const float* weights, std::byte* memory) const {
    auto* packed = reinterpret_cast<float*>(memory);
    const float* scales = data_or_null(layer_.scales);
    const int64_t columns = layer_.output_channels;
    if (layer_.kind == Kind::kDepthwise) {
      cpu::copy_rows({weights, columns}, convolution_.window.taps(), columns, scales, packed,
                     columns);
    } else if (layer_.kind == Kind::kTransposed) {
      pack_transposed_filter(workspace, convolution_, weights, scales, packed);
    } else if (tile_ != 0) {
      pack_winograd_filter(workspace, convolution_, tile_, weights, scales, packed);
    } else {
      cpu::pack(workspace, convolution_.layout(), weight_matrix(layer_, weights), scales, packed);
    }
    return packed;
  }

  static cpu::View weight_matrix(const Layer& layer, const float* weights) {
    if (layer.weights_are_transposed) return {weights, 1, layer.input_channels};
    return {weights, layer.output_channels};
  }

 private:
  // Packing does not depend on the size of the image, so any extents will do.
  static constexpr int64_t kAnyExtents[] = {1, 1, 1, 1, 1};

  int64_t floats() const {
    if (layer_.kind == Kind::kDepthwise) return convolution_.window.taps() * layer_.output_channels;
    if (layer_.kind == Kind::kTransposed) return transposed_filter_size(convolution_);
    return (tile_ != 0 ? winograd_layout(convolution_, tile_) : convolution_.layout()).size();
  }

  const Layer& layer_;
  int tile_;
  Convolution convolution_;
};

// A layer's operands in one call.
class LayerOperands {
 public:
  LayerOperands(const Layer& layer, const Evaluation& call) : layer_(layer), call_(call) {
    for (size_t i = 0; i < layer.operands.size(); ++i) {
      const Layer::Operand& operand = layer.operands[i];
      operands_[i] = {floats_in(call, operand.input), operand.row_stride, operand.column_stride};
    }
  }

  cpu::Image image() {
    for (int i = 0; i < layer_.parts; ++i)
      parts_[i] = {floats_in(call_, i), call_.input(i).extent(-1)};
    return {std::span(parts_).first(layer_.parts), input_or_null(layer_.gate)};
  }

  cpu::Epilogue epilogue() const {
    return {.bias = data_or_null(layer_.bias),
            .residual = {input_or_null(layer_.residual), layer_.output_channels},
            .low = layer_.low,
            .high = layer_.high,
            .formula = layer_.formula.steps.empty() ? nullptr : &layer_.formula,
            .operands = std::span(operands_).first(layer_.operands.size())};
  }

  const float* changing_weights() const { return input_or_null(layer_.changing_weights); }
  const float* packed() const { return reinterpret_cast<const float*>(layer_.packed.get()); }

  // Packs the weights into scratch memory, which stays valid until the next call.
  const float* pack(Workspace& workspace, const float* weights, int winograd_tile) const {
    const Packing packing(layer_, winograd_tile);
    return packing.pack(workspace, weights, call_.environment().scratch(packing.bytes()));
  }

 private:
  const float* input_or_null(int input) const {
    return input == Layer::kAbsent ? nullptr : floats_in(call_, input);
  }

  const Layer& layer_;
  const Evaluation& call_;
  std::array<cpu::Channels, Layer::kMaxParts> parts_;
  cpu::Views operands_;
};

Convolution convolution_in(const Layer& layer, const Evaluation& call) {
  // The output may have been given another shape, but it has the same elements.
  if (layer.kind == Kind::kDense) {
    return Convolution::dense(call.output().size() / layer.output_channels, layer.input_channels,
                              layer.output_channels);
  }
  return layer.convolution(
      (layer.kind == Kind::kTransposed ? call.output() : call.input()).extents());
}

double flops_of(const Convolution& convolution) {
  return 2.0 * convolution.window.output_pixels() * convolution.layout().depth() *
         convolution.output_channels;
}

void run_layer(const Layer& layer, Evaluation& call, Workspace& workspace) {
  LayerOperands bound(layer, call);
  const Convolution convolution = convolution_in(layer, call);
  const cpu::Image image = bound.image();
  const cpu::Epilogue epilogue = bound.epilogue();
  const float* changing = bound.changing_weights();
  float* output = floats_out(call);
  if (layer.kind == Kind::kDense && changing) {
    const cpu::MatMul::Operands operands = {{floats_in(call), layer.input_channels},
                                            Packing::weight_matrix(layer, changing),
                                            {output, layer.output_channels}};
    matmul(
        workspace, {1, convolution.window.batch, layer.input_channels, layer.output_channels},
        [&](int64_t) { return operands; }, epilogue);
    return;
  }
  const int tile = layer.winograd_tile;
  const float* filter = changing ? bound.pack(workspace, changing, tile) : bound.packed();
  if (layer.kind == Kind::kTransposed) {
    convolve_transposed(workspace, convolution, image, filter, epilogue, output);
    return;
  }
  if (tile != 0) {
    if (convolve_winograd(workspace, convolution, tile, image, filter, epilogue, output)) return;
    filter = bound.pack(workspace, changing ? changing : layer.weights.read().data<float>(), 0);
  }
  convolve(workspace, convolution, image, filter, epilogue, output);
}

class Bottleneck {
 public:
  Bottleneck(std::optional<Layer> expand, Layer depthwise, std::optional<Layer> project)
      : expand_(std::move(expand)),
        depthwise_(std::move(depthwise)),
        project_(std::move(project)) {}

  void run(Evaluation& call, Workspace& workspace) const {
    const Shapes shapes = shapes_in(call);
    LayerOperands first(expand_ ? *expand_ : depthwise_, call);
    const LayerOperands middle(depthwise_, call);
    const LayerOperands last(project_ ? *project_ : depthwise_, call);
    const cpu::PackedConvolution expand = {shapes.expand, first.packed(), first.epilogue()};
    const float* changing = middle.changing_weights();
    const cpu::Depthwise depthwise = {shapes.depthwise.window, depthwise_.output_channels,
                                      changing ? changing : middle.packed(), middle.epilogue()};
    const cpu::PackedConvolution project = {shapes.project, last.packed(), last.epilogue()};
    run_bottleneck(workspace,
                   {expand_ ? &expand : nullptr, &depthwise, project_ ? &project : nullptr},
                   first.image(), floats_out(call));
  }

  double flops(const Evaluation& call) const {
    const Shapes shapes = shapes_in(call);
    return flops_of(shapes.expand) + flops_of(shapes.depthwise) + flops_of(shapes.project);
  }

 private:
  struct Shapes {
    Convolution expand;
    Convolution depthwise;
    Convolution project;
  };

  // Returns the convolution of `layer` on the output of `previous`. Only two-dimensional layers are
  // fused into a bottleneck.
  static Convolution following(const Convolution& previous, const Layer& layer) {
    const cpu::Window& window = previous.window;
    return layer.convolution(std::array{window.batch, window.height.output, window.width.output});
  }

  Shapes shapes_in(const Evaluation& call) const {
    Shapes shapes;
    if (expand_) shapes.expand = convolution_in(*expand_, call);
    shapes.depthwise =
        expand_ ? following(shapes.expand, depthwise_) : convolution_in(depthwise_, call);
    if (project_) shapes.project = following(shapes.depthwise, *project_);
    return shapes;
  }

  std::optional<Layer> expand_;
  Layer depthwise_;
  std::optional<Layer> project_;
};

}  // namespace

Convolution Layer::convolution(std::span<const int64_t> extents) const {
  const cpu::Window window = slide_over(windows, extents);
  if (kind == Kind::kTransposed) return {window, output_channels, input_channels, groups};
  return {window, input_channels, output_channels, groups};
}

int64_t Layer::packed_bytes() const { return Packing(*this, winograd_tile).bytes(); }

void Layer::pack_weights(Workspace& workspace, const StoredTensor& stored) {
  const Packing packing(*this, winograd_tile);
  const Tensor source = stored.read_unaligned();
  packing.pack(workspace, source.data<float>(), packed.get());
  os::release_file_pages(source.data(), source.byte_size());
  if (winograd_tile != 0) weights = stored;
}

TunedOp tune_layer(Layer layer) {
  constexpr std::string_view kNames[] = {"Dense", "Conv", "Depthwise", "ConvTranspose"};
  const auto shared = std::make_shared<const Layer>(std::move(layer));
  TunedOp op(
      shared->winograd_tile != 0 ? "WinogradConv" : kNames[static_cast<int>(shared->kind)],
      [shared](Evaluation& call, Workspace& workspace) { run_layer(*shared, call, workspace); });
  op.count_flops = [shared](const Evaluation& call) {
    return flops_of(convolution_in(*shared, call));
  };
  // Winograd's method may fall back to a direct convolution, which reads the residual again, so it
  // must not overwrite the residual.
  if (shared->residual != Layer::kAbsent && shared->winograd_tile == 0)
    op.overwritable = uint64_t{1} << shared->residual;
  return op;
}

TunedOp tune_bottleneck(std::optional<Layer> expand, Layer depthwise,
                        std::optional<Layer> project) {
  const std::string_view name = expand && project ? "Bottleneck"
                                : expand          ? "ConvDepthwise"
                                : project         ? "DepthwiseConv"
                                                  : "Depthwise";
  const auto shared = std::make_shared<const Bottleneck>(std::move(expand), std::move(depthwise),
                                                         std::move(project));
  TunedOp op(name,
             [shared](Evaluation& call, Workspace& workspace) { shared->run(call, workspace); });
  op.count_flops = [shared](const Evaluation& call) { return shared->flops(call); };
  return op;
}

}  // namespace trueshape::passes

#include "tensorflow/frozen_weights.h"

#include <algorithm>

namespace trueshape::tensorflow {
namespace {

constexpr std::string_view kLinear =
    "Conv1D Conv2D Conv3D Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2d "
    "DepthwiseConv2dNative MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3 Einsum _FusedConv2D "
    "_FusedMatMul FusedDepthwiseConv2dNative _FusedDepthwiseConv2dNative";
constexpr std::string_view kBatchNorm = "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3";
// What lies between a weight and its use without changing what it is.
constexpr std::string_view kTransparent = "Cast Enter ExpandDims Reshape Switch Transpose";

class Finder {
 public:
  explicit Finder(const FlatGraph& graph) : graph_(graph) {}

  WeightRoles find() {
    for (int vertex = 0; vertex < graph_.size(); ++vertex) consider(graph_[vertex]);
    return std::move(roles_);
  }

 private:
  void consider(const Vertex& user) {
    const std::vector<Edge>& inputs = user.inputs;
    if (inputs.size() < 2) return;
    if (user.is(kLinear) || user.is("BiasAdd BiasAddV1 Prelu")) {
      for (const Edge input : inputs) mark(input, 1, true);
    } else if (user.is(kBatchNorm)) {
      for (size_t i = 1; i < inputs.size(); ++i) mark(inputs[i], 1, i < 3);
    } else if (user.is("Gather GatherV2")) {
      mark(inputs[0], 2, true);
    } else if (user.is("Add AddV2 Mul")) {
      for (int side = 0; side < 2; ++side) {
        if (follows_layer(inputs[1 - side]) && is_per_channel(inputs[side]))
          mark(inputs[side], 1, true);
      }
    }
  }

  int origin_of(Edge edge) const {
    int vertex = graph_.source_of(edge).vertex;
    for (int steps = 0;
         steps < 4 && graph_[vertex].is(kTransparent) && !graph_[vertex].inputs.empty(); ++steps) {
      vertex = graph_.source_of(graph_[vertex].inputs[0]).vertex;
    }
    return vertex;
  }

  // The extents of a constant of floats.
  std::optional<Extents> weight_extents(int vertex) const {
    if (!graph_[vertex].is("Const") || graph_[vertex].call != 0) return std::nullopt;
    const Attribute* dtype = graph_[vertex].node->find("dtype");
    const Attribute* value = graph_[vertex].node->find("value");
    if (!dtype || !value || !is_float(dtype->dtype())) return std::nullopt;
    try {
      return value->tensor().extents();
    } catch (const Error&) {
      return std::nullopt;  // lowering the constant reports it, with the node's name
    }
  }

  // A scale or a shift of a layer's output, as against the arithmetic before and after a network.
  bool follows_layer(Edge edge) const {
    const Vertex& source = graph_[origin_of(edge)];
    const auto is_layer = [&](Edge input) {
      return graph_[origin_of(input)].is(kLinear) || graph_[origin_of(input)].is("BiasAdd Rsqrt");
    };
    return is_layer(edge) || (source.is("Mul") && std::ranges::any_of(source.inputs, is_layer));
  }

  bool is_per_channel(Edge edge) const {
    const std::optional<Extents> extents = weight_extents(origin_of(edge));
    return extents && std::ranges::count_if(*extents, [](int64_t size) { return size > 1; }) == 1;
  }

  void mark(Edge edge, size_t least_rank, bool trainable) {
    const int vertex = origin_of(edge);
    const std::optional<Extents> extents = weight_extents(vertex);
    if (extents && extents->size() >= least_rank && std::ranges::count(*extents, 0) == 0) {
      roles_[vertex] = roles_[vertex] || trainable;
    }
  }

  const FlatGraph& graph_;
  WeightRoles roles_;
};

}  // namespace

WeightRoles find_frozen_weights(const FlatGraph& graph) { return Finder(graph).find(); }

}  // namespace trueshape::tensorflow

#include "frontends/tensorflow/frozen_weights.h"

#include <algorithm>

namespace trueshape::tensorflow {
namespace {

constexpr std::string_view kLinear =
    "Conv1D Conv2D Conv3D Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2d "
    "DepthwiseConv2dNative MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3 Einsum _FusedConv2D "
    "_FusedMatMul FusedDepthwiseConv2dNative _FusedDepthwiseConv2dNative";
constexpr std::string_view kBatchNorm = "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3";
// Ops that may come between a weight and its use, and are looked through.
constexpr std::string_view kTransparent =
    "Cast Enter ExpandDims Reshape Split StridedSlice Switch Transpose Unpack";
constexpr int kMostTransparentSteps = 4;
constexpr int kDeepestLoop = 4;

// How a tensor is used, if that is as a weight.
struct Use {
  size_t least_rank = 1;
  bool trainable = true;
};
using Uses = std::map<int, Use>;  // by vertex

// The extents of a constant of floats in the outermost body, where it can be replaced.
std::optional<Extents> weight_extents(const Vertex& vertex) {
  if (!vertex.is("Const") || vertex.call != 0) return std::nullopt;
  const Attribute* dtype = vertex.node->find("dtype");
  const Attribute* value = vertex.node->find("value");
  if (!dtype || !value || !is_float(dtype->dtype())) return std::nullopt;
  return value->tensor().extents();
}

class Finder {
 public:
  Finder(Library& library, const FlatGraph& graph, int depth)
      : library_(library), graph_(graph), depth_(depth) {}

  Uses find() {
    for (int vertex = 0; vertex < graph_.size(); ++vertex) {
      try {
        consider(graph_[vertex]);
      } catch (const Error&) {
        continue;  // lowering the node reports it, under the node's name
      }
    }
    return std::move(uses_);
  }

 private:
  void consider(const Vertex& user) {
    const std::vector<Edge>& inputs = user.inputs;
    if (inputs.size() < 2) return;
    if (user.is(kLinear) || user.is("BiasAdd BiasAddV1 Prelu")) {
      for (const Edge input : inputs) mark(input, {});
    } else if (user.is(kBatchNorm)) {
      for (size_t i = 1; i < inputs.size(); ++i) mark(inputs[i], {.trainable = i < 3});
    } else if (user.is("Gather GatherV2")) {
      mark(inputs[0], {.least_rank = 2});
    } else if (user.is("Add AddV2 Mul")) {
      for (int side = 0; side < 2; ++side) {
        if (follows_layer(inputs[1 - side]) && is_per_channel(inputs[side])) mark(inputs[side], {});
      }
    } else if (user.is("While StatelessWhile") && user.node->find("body") &&
               depth_ < kDeepestLoop) {
      consider_loop(user);
    }
  }

  // A recurrent layer's weights are the loop variables that the body passes on unchanged.
  void consider_loop(const Vertex& loop) {
    FlatGraph body(library_, library_.function(loop.node->find("body")->function()));
    const std::vector<Edge> results = body.need_results();
    for (const auto& [argument, use] : Finder(library_, body, depth_ + 1).find()) {
      const bool is_variable = argument < std::min(std::ssize(results), std::ssize(loop.inputs));
      if (is_variable && body.source_of(results[argument]).vertex == argument)
        mark(loop.inputs[argument], use);
    }
  }

  int origin_of(Edge edge) const {
    int vertex = graph_.source_of(edge).vertex;
    for (int steps = 0; steps < kMostTransparentSteps; ++steps) {
      const Vertex& step = graph_[vertex];
      if (!step.is(kTransparent) || step.inputs.empty()) break;
      vertex = graph_.source_of(step.is("Split") ? step.inputs.back() : step.inputs[0]).vertex;
    }
    return vertex;
  }

  // Whether `edge` is a layer's output. A constant that scales or shifts such an output is a
  // weight, unlike the constants of preprocessing and postprocessing.
  bool follows_layer(Edge edge) const {
    const Vertex& source = graph_[origin_of(edge)];
    const auto is_layer = [&](Edge input) {
      return graph_[origin_of(input)].is(kLinear) || graph_[origin_of(input)].is("BiasAdd Rsqrt");
    };
    return is_layer(edge) || (source.is("Mul") && std::ranges::any_of(source.inputs, is_layer));
  }

  bool is_per_channel(Edge edge) const {
    const std::optional<Extents> extents = weight_extents(graph_[origin_of(edge)]);
    return extents && std::ranges::count_if(*extents, [](int64_t size) { return size > 1; }) == 1;
  }

  void mark(Edge edge, Use use) {
    const int vertex = origin_of(edge);
    const bool is_argument = graph_[vertex].kind == Vertex::Kind::kGiven && depth_ > 0;
    const std::optional<Extents> extents = weight_extents(graph_[vertex]);
    const bool is_weight =
        extents && extents->size() >= use.least_rank && std::ranges::count(*extents, 0) == 0;
    if (!is_argument && !is_weight) return;
    uses_.try_emplace(vertex, use).first->second.trainable |= use.trainable;
  }

  Library& library_;
  const FlatGraph& graph_;
  int depth_;
  Uses uses_;
};

}  // namespace

WeightRoles find_frozen_weights(Library& library, const FlatGraph& graph) {
  WeightRoles roles;
  for (const auto& [vertex, use] : Finder(library, graph, 0).find()) roles[vertex] = use.trainable;
  return roles;
}

}  // namespace trueshape::tensorflow

#include "convert/graph/passes.h"
#include "core/base/elements.h"
#include "core/base/word_list.h"

namespace trueshape::converting {
namespace {

// The ops that a bias and an activation fuse into, and what TensorFlow.js calls the result.
constexpr std::pair<std::string_view, std::string_view> kFusedOps[] = {
    {"Conv2D", "_FusedConv2D"},
    {"DepthwiseConv2dNative", "FusedDepthwiseConv2dNative"},
    {"MatMul", "_FusedMatMul"},
};

// A convolution or matrix product, with the ops after it reduced to `scale * product + shift` for
// each channel.
struct Layer {
  const NodeDef* product = nullptr;
  const NodeDef* last = nullptr;
  int rank = 0;  // of the result
  std::vector<double> scale;
  std::vector<double> shift;
};

class Fuser {
 public:
  Fuser(GraphDraft& draft, Nodes& body, const std::set<std::string>& roots)
      : draft_(draft), body_(body), roots_(roots), positions_(positions_of(body)) {
    for (const NodeDef& node : body) {
      for (const std::string& input : node.inputs)
        readers_[std::string(node_of(input))].push_back(&node);
    }
  }

  // Keras 2 spells PReLU as relu(x) + (-slope) * relu(-x).
  void find_prelu(const NodeDef& sum) {
    const NodeDef* positive = is_among(sum.op, "Add AddV2") ? source(sum, 0, "Relu") : nullptr;
    const NodeDef* scaled = positive ? source(sum, 1, "Mul") : nullptr;
    const NodeDef* negative = scaled ? source(*scaled, 1, "Relu") : nullptr;
    const NodeDef* negated = negative ? source(*negative, 0, "Neg") : nullptr;
    const StoredTensor factor = negated ? constant(*scaled, 0) : StoredTensor();
    if (!factor || negated->inputs != positive->inputs) return;
    Tensor slope = factor.read().clone();
    for (float& value : slope.mutable_values<float>()) value = -value;
    const std::string slopes =
        draft_.add_constant(added_, sum.name + "/slope", StoredTensor(slope));
    replaced_[sum.name] = add({sum.name + "/Prelu", "Prelu", {positive->inputs[0], slopes}});
  }

  void find_layer(const NodeDef& product) {
    const auto fused =
        std::ranges::find(kFusedOps, product.op, [](const auto& op) { return op.first; });
    const StoredTensor kernel =
        fused == std::end(kFusedOps) ? StoredTensor() : constant(product, 1);
    const size_t rank = product.op == "MatMul" ? 2 : 4;
    if (!kernel || kernel.extents().size() != rank || kernel.size() == 0 ||
        product.inputs.size() != 2 || text_of(product, "data_format", "NHWC") != "NHWC" ||
        (product.find("transpose_b") != nullptr && product.find("transpose_b")->flag())) {
      return;
    }
    const Extents& extents = kernel.extents();
    const int64_t channels =
        extents.back() * (product.op == "DepthwiseConv2dNative" ? extents[2] : 1);
    Layer layer{&product, &product, static_cast<int>(rank), std::vector(channels, 1.0),
                std::vector(channels, 0.0)};
    while (const NodeDef* next = only_reader(*layer.last)) {
      if (!absorb(layer, *next)) break;
    }
    const bool fuses = draft_.consumer == Consumer::kTfjs;
    const NodeDef* activation = fuses ? activation_after(layer) : nullptr;
    if (layer.last == &product && !activation) return;

    NodeDef node = product;
    node.name = product.name + (fuses ? "/fused" : "/folded");
    node.inputs[1] = scaled_kernel(layer, kernel);
    const std::string bias =
        draft_.add_constant(added_, bias_name(layer),
                            StoredTensor(make_floats(DType::kFloat32, {channels}, layer.shift)));
    if (fuses) {
      node.op = fused->second;
      fuse_into(node, bias, activation);
      replaced_[(activation ? activation : layer.last)->name] = add(std::move(node));
    } else {
      replaced_[layer.last->name] =
          add({product.name + "/BiasAdd", "BiasAdd", {add(std::move(node)), bias}});
    }
  }

  void apply() {
    std::ranges::move(added_, std::back_inserter(body_));
    redirect(body_, replaced_);
  }

 private:
  std::string add(NodeDef node) {
    node.name = draft_.claim(node.name);
    node.attributes["T"] = DType::kFloat32;
    return added_.emplace_back(std::move(node)).name;
  }

  // The node that gives `node` an input, if it runs `op`.
  const NodeDef* source(const NodeDef& node, size_t input, std::string_view op) const {
    const auto found =
        input < node.inputs.size() ? positions_.find(node.inputs[input]) : positions_.end();
    return found != positions_.end() && body_[found->second].op == op ? &body_[found->second]
                                                                      : nullptr;
  }

  // Null unless that input is a float32 constant.
  StoredTensor constant(const NodeDef& node, size_t input) const {
    const NodeDef* found = source(node, input, "Const");
    const StoredTensor value =
        found && found->find("value") ? found->find("value")->tensor() : StoredTensor();
    return value.dtype() == DType::kFloat32 ? value : StoredTensor();
  }

  const NodeDef* only_reader(const NodeDef& node) {
    const std::vector<const NodeDef*>& readers = readers_[node.name];
    if (readers.size() != 1 || roots_.contains(node.name)) return nullptr;
    return data_inputs(*readers[0]).size() == readers[0]->inputs.size() ? readers[0] : nullptr;
  }

  // Takes `next` into the layer if it scales or shifts each channel by a constant.
  bool absorb(Layer& layer, const NodeDef& next) const {
    if (!is_among(next.op, "Add AddV2 BiasAdd Mul Sub RealDiv") ||
        text_of(next, "data_format", "NHWC") != "NHWC") {
      return false;
    }
    const bool comes_first = next.inputs.at(0) == layer.last->name;
    const StoredTensor operand = constant(next, comes_first ? 1 : 0);
    if (!operand || (!comes_first && is_among(next.op, "Sub RealDiv"))) return false;
    const int64_t channels = std::ssize(layer.scale);
    const bool is_per_channel =
        operand.size() == 1 || (operand.size() == channels && operand.extents().back() == channels);
    if (!is_per_channel || std::ssize(operand.extents()) > layer.rank) return false;

    std::vector<double> values = load_all<double>(operand.read());
    for (double& value : values)
      value = next.op == "Sub" ? -value : next.op == "RealDiv" ? 1 / value : value;
    if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
      return false;
    const bool scales = is_among(next.op, "Mul RealDiv");
    for (int64_t i = 0; i < channels; ++i) {
      const double value = values[i % values.size()];
      if (scales) layer.scale[i] *= value;
      layer.shift[i] = scales ? layer.shift[i] * value : layer.shift[i] + value;
    }
    layer.last = &next;
    return true;
  }

  const NodeDef* activation_after(const Layer& layer) {
    const NodeDef* next = only_reader(*layer.last);
    if (!next || next->inputs[0] != layer.last->name) return nullptr;
    if (is_among(next->op, "Relu Relu6 Elu Sigmoid")) return next;
    // TensorFlow.js does not read the slope of a fused depthwise convolution.
    if (next->op == "LeakyRelu")
      return layer.product->op == "DepthwiseConv2dNative" ? nullptr : next;
    // TensorFlow.js's back ends agree on a fused PReLU only if there is one slope for each channel.
    const StoredTensor slopes = next->op == "Prelu" ? constant(*next, 1) : StoredTensor();
    const bool is_per_channel = slopes && slopes.size() == std::ssize(layer.scale) &&
                                std::ssize(slopes.extents()) <= layer.rank &&
                                !slopes.extents().empty() &&
                                slopes.extents().back() == slopes.size();
    return is_per_channel ? next : nullptr;
  }

  // A name for the folded bias, in the same name scope as the product.
  static std::string bias_name(const Layer& layer) {
    const std::string& product = layer.product->name;
    return product.substr(0, product.rfind('/')) + "/folded_bias";
  }

  std::string scaled_kernel(const Layer& layer, const StoredTensor& kernel) {
    const std::string& name = layer.product->inputs[1];
    if (std::ranges::count(layer.scale, 1.0) == std::ssize(layer.scale)) return name;
    const auto read = [kernel, scale = layer.scale] {
      Tensor scaled = kernel.read().clone();
      for (auto* row = scaled.mutable_data<float>(); row != scaled.data<float>() + scaled.size();
           row += scale.size()) {
        std::ranges::transform(scale, std::span(row, scale.size()), row, std::multiplies());
      }
      return scaled;
    };
    return draft_.add_constant(added_, name + "/scaled", {DType::kFloat32, kernel.extents(), read});
  }

  static void fuse_into(NodeDef& node, const std::string& bias, const NodeDef* activation) {
    std::vector<std::string> steps = {"BiasAdd"};
    node.inputs.push_back(bias);
    if (activation) {
      steps.push_back(activation->op);
      if (activation->op == "Prelu") node.inputs.push_back(activation->inputs[1]);
      if (const Attribute* slope = activation->find("alpha"))
        node.attributes["leakyrelu_alpha"] = *slope;
    }
    node.attributes["fused_ops"] = steps;
    node.attributes["num_args"] = std::ssize(node.inputs) - 2;
  }

  GraphDraft& draft_;
  Nodes& body_;
  const std::set<std::string>& roots_;
  Positions positions_;
  std::unordered_map<std::string, std::vector<const NodeDef*>> readers_;
  Nodes added_;
  Redirections replaced_;
};

void fuse_each(GraphDraft& draft, void (Fuser::*find)(const NodeDef&)) {
  draft.for_each_body([&](Nodes& body, const std::set<std::string>& roots) {
    Fuser fuser(draft, body, roots);
    for (const NodeDef& node : body) (fuser.*find)(node);
    fuser.apply();
  });
  draft.prune();
}

}  // namespace

void fuse_layers(GraphDraft& draft) {
  if (draft.consumer == Consumer::kTfjs) fuse_each(draft, &Fuser::find_prelu);
  fuse_each(draft, &Fuser::find_layer);
}

}  // namespace trueshape::converting

#include "engine/passes/training/batch_norms.h"

#include <algorithm>
#include <map>

#include "core/ir/rewrite.h"
#include "core/ops/core.h"
#include "core/ops/nn/normalize.h"
#include "engine/cpu/batch_norm.h"
#include "engine/passes/matching.h"
#include "engine/passes/tuned/tuned_op.h"

namespace trueshape::passes {
namespace {

using Function = ops::Binary::Function;
using cpu::Workspace;

// How much of a batch norm a tuned op covers.
struct Stages {
  Use x;
  float epsilon = 0;
  Use scale;
  Use offset;
  float low = cpu::BatchNorm().low;
  float high = cpu::BatchNorm().high;
};

using Kernel = void (*)(Workspace&, const cpu::BatchNorm&, const Evaluation&);

// Adds a tuned op whose inputs are `first`, then x, and then whichever of the moments, the scale
// and the offset exist. Without a `shape`, the output is shaped like the first input and may
// overwrite it.
Value add_kernel(std::string_view name, const Stages& stages, Value moments, Values first,
                 const std::optional<Shape>& shape, Kernel kernel) {
  const auto append = [&](Value value) {
    if (value) first.push_back(value);
    return value ? static_cast<int>(first.size()) - 1 : -1;
  };
  const int x = append(stages.x.value());
  const int statistics = append(moments);
  const int scale = append(stages.scale ? stages.scale.value() : Value());
  const int offset = append(stages.offset ? stages.offset.value() : Value());
  TunedOp op(name, [=](Evaluation& call, Workspace& workspace) {
    const auto data = [&](int input) { return input < 0 ? nullptr : floats_in(call, input); };
    const int64_t channels = call.input(x).extent(-1);
    kernel(workspace,
           {call.input(x).size() / channels, channels, stages.epsilon, stages.low, stages.high,
            data(x), data(statistics), data(scale), data(offset)},
           call);
  });
  op.overwritable = shape ? 0 : 1;
  op.type = {DType::kFloat32, shape ? shape : first[0].shape()};
  Graph& graph = first[0].graph();
  return graph.add(std::move(op), std::move(first)).output();
}

// Returns row `index` of a matrix with two rows, in the shape of `like`.
Value row_of(Value pair, int index, Value like) {
  return ops::reshape(ops::narrow(pair, 0, index, 1), like.shape());
}

// If `value` is select(low < y, inner, 0), or select(y < high, inner, 0), this gives `inner`.
Use bounded(Value value, Value y, float bound, bool is_low) {
  Node& select = value.node();
  if (select.as<ops::Select>() == nullptr || constant_number(select.inputs[2]) != 0) return {};
  const auto* compare = made_by<ops::Compare>(select.inputs[0]);
  if (!compare || compare->test != ops::Compare::Test::kLess) return {};
  const Values& sides = select.inputs[0].node().inputs;
  const bool matches =
      sides[is_low ? 1 : 0] == y && constant_number(sides[is_low ? 0 : 1]) == bound;
  return matches && select.inputs[1].shape() == y.shape() ? Use{&select, 1} : Use();
}

// For each node that is to be replaced, a function that builds its new outputs.
using Builders = std::map<const Node*, std::function<Values()>>;

// One matched batch norm. It must exist until its builders have run.
class BatchNorm {
 public:
  BatchNorm(Node& node, const Uses& uses, Builders& builders)
      : node_(node), uses_(uses), builders_(builders), result_(node.output()) {
    stages_ = {{&node, 0}, static_cast<float>(node.as<ops::Normalize>()->epsilon)};
    builders[&node] = [this, plain = stages_] {
      moments_ = add_kernel("BatchMoments", plain, {}, {}, pair_shape(),
                            [](Workspace& workspace, const auto& norm, const Evaluation& call) {
                              batch_moments(workspace, norm, floats_out(call));
                            });
      return Values{normalized(plain), row_of(moments_, 0, node_.output(1)),
                    row_of(moments_, 1, node_.output(2))};
    };
    stages_.scale = follow(Function::kMul);
    stages_.offset = follow(Function::kAdd);
    follow_clamp();
    if (result_ != node.output())
      builders[&result_.node()] = [this] { return Values{normalized(stages_)}; };
    for (const Use use : uses.of(node.output())) {
      if (use && use.index == 1 && use.node->as<ops::NormalizeGradient>() && !dy_)
        match_backward(*use.node);
    }
  }

 private:
  const Shape& shape() const { return node_.output().shape(); }
  Shape pair_shape() const { return {2, shape().back()}; }

  bool is_per_channel(Value value) const {
    return value.rank() > 0 && value.dim(-1) == shape().back() &&
           product(value.shape()) == shape().back();
  }

  // Absorbs a following op that applies one number to each channel, and returns that operand.
  Use follow(Function function) {
    for (const Use use : uses_.of(result_)) {
      if (!use || !is_binary(*use.node, function) || use.node->output().shape() != shape() ||
          !is_per_channel(use.other().value()))
        continue;
      result_ = use.node->output();
      return use.other();
    }
    return {};
  }

  void follow_clamp() {
    const Use use = uses_.only(result_);
    const std::optional<Clamp> clamp =
        use && use.node->as<ops::Unary>() ? as_clamp(*use.node) : std::nullopt;
    if (!clamp) return;
    stages_.low = clamp->low;
    stages_.high = clamp->high;
    result_ = use.node->output();
  }

  Value normalized(const Stages& stages) const {
    return add_kernel("BatchNorm", stages, moments_, {}, std::nullopt,
                      [](Workspace& workspace, const auto& norm, const Evaluation& call) {
                        batch_norm(workspace, norm, floats_out(call));
                      });
  }

  // --- Backwards. ---

  void match_backward(Node& gradient) {
    // The gradient of the scaled value, from which the weights' gradients are summed.
    Use scaled = {&gradient, 0};
    if (stages_.scale) {
      Node& product = scaled.value().node();
      if (!uses_.only(scaled.value()) || !is_binary(product, Function::kMul) ||
          product.inputs[1] != stages_.scale.value())
        return;
      scaled = {&product, 0};
    }
    const std::vector<Use>& readers = uses_.of(scaled.value());
    if (scaled.value().shape() != shape() || std::ranges::count(readers, nullptr, &Use::node) > 0)
      return;

    backward_ = stages_;
    dy_ = before_clamp(scaled);
    if (!dy_) {
      dy_ = scaled;
      backward_ = {stages_.x, stages_.epsilon, stages_.scale};
    }
    for (const Use use : readers) {
      replace_sum(*use.node, 0);
      if (!is_binary(*use.node, Function::kMul) || use.other().value() != node_.output()) continue;
      if (const Use sum = uses_.only(use.node->output())) replace_sum(*sum.node, 1);
    }
    builders_[&gradient] = [this] {
      return Values{add_kernel("BatchNormGradient", backward_, moments_,
                               {dy_.value(), weight_gradients()}, std::nullopt,
                               [](Workspace& workspace, const auto& norm, const Evaluation& call) {
                                 batch_norm_input_gradient(workspace, norm, floats_in(call, 0),
                                                           floats_in(call, 1), floats_out(call));
                               })};
    };
  }

  Use before_clamp(Use use) const {
    if (stages_.high != Stages().high) use = bounded(use.value(), result_, stages_.high, false);
    return use ? bounded(use.value(), result_, stages_.low, true) : Use();
  }

  void replace_sum(Node& node, int row) {
    const auto* reduce = node.as<ops::Reduce>();
    if (!reduce || reduce->function != ops::Reduce::Function::kSum ||
        !is_per_channel(node.output()))
      return;
    builders_[&node] = [this, &node, row] {
      return Values{row_of(weight_gradients(), row, node.output())};
    };
  }

  Value weight_gradients() {
    if (!sums_) {
      sums_ = add_kernel("BatchNormSums", backward_, moments_, {dy_.value()}, pair_shape(),
                         [](Workspace& workspace, const auto& norm, const Evaluation& call) {
                           batch_norm_weight_gradients(workspace, norm, floats_in(call),
                                                       floats_out(call));
                         });
    }
    return sums_;
  }

  Node& node_;
  const Uses& uses_;
  Builders& builders_;
  Stages stages_;
  Value result_;
  Stages backward_;  // without the clamp, if its gradient is not part of the match
  Use dy_;
  Value moments_;
  Value sums_;
};

bool is_batch_norm(Node& node) {
  const auto* normalize = node.as<ops::Normalize>();
  if (!normalize || !is_replaceable(node) || !works_in(node, DType::kFloat32)) return false;
  const Value x = node.output();
  // With a single row, any operand of the same shape would be mistaken for a per-channel scale.
  return x.rank() > 1 && normalize->axes == ops::axis_range(0, x.rank() - 1) &&
         product(x.shape()) != x.dim(-1);
}

}  // namespace

void fuse_batch_norms(Graph& graph) {
  std::vector<Node*> nodes;
  for_each_node(graph.main(), [&](Node& node) {
    if (is_batch_norm(node)) nodes.push_back(&node);
  });
  if (nodes.empty()) return;
  const Uses uses(graph);
  Builders builders;
  std::deque<BatchNorm> norms;
  for (Node* node : nodes) norms.emplace_back(*node, uses, builders);
  rewrite(graph, [&](Node& node) {
    const auto builder = builders.find(&node);
    return builder == builders.end() ? std::nullopt : std::optional(builder->second());
  });
  remove_dead_nodes(graph);
}

}  // namespace trueshape::passes

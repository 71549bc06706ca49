#include "train/data_parallel.h"

#include <unordered_map>

#include "core/base/elements.h"
#include "core/base/integers.h"
#include "core/ir/rewrite.h"
#include "core/ops/core.h"
#include "engine/cpu/random.h"
#include "train/objective/apply_gradients.h"
#include "train/ranks/ranks.h"

namespace trueshape::train {
namespace {

// A message of this size takes longer to transfer than its latency, even among 64 machines. It is
// still small enough that little remains to be sent once the backward pass has ended.
constexpr size_t kBucketBytes = 4 << 20;

// Gradients of one dtype that are sent as one message.
struct GradientBucket {
  std::vector<size_t> members;  // positions among the gradients
  std::shared_ptr<Tensor> numbers;
  std::vector<Tensor> parts;  // views of `numbers`, one for each member
};

struct SendGradients final : Op {
  SendGradients(GradientBucket bucket, bool is_idle)
      : bucket(std::move(bucket)), is_idle(is_idle) {}

  std::string_view name() const override { return "SendGradients"; }
  Types infer(Graph&, Inputs) const override { return {}; }
  Purity purity() const override { return Purity::kEffect; }

  void evaluate(Evaluation& call) const override {
    int64_t filled = 0;
    for (int i = 0; i < call.input_count(); filled += call.input(i++).size())
      copy_elements(call.input(i), 0, *bucket.numbers, filled, call.input(i).size());
    if (is_idle) clear_elements(*bucket.numbers);
    Ranks::world().start_sum(bucket.numbers);
  }

  GradientBucket bucket;
  bool is_idle;
};

struct ReceiveGradient final : Op {
  explicit ReceiveGradient(Tensor part) : part(std::move(part)) {}

  std::string_view name() const override { return "ReceiveGradient"; }
  Types infer(Graph&, Inputs) const override { return {{part.dtype(), to_shape(part.extents())}}; }
  Purity purity() const override { return Purity::kEffect; }
  Storage storage() const override { return Storage::kProvided; }

  void evaluate(Evaluation& call) const override {
    Ranks::world().await_sums();
    call.output() = part;
  }

  Tensor part;
};

// The last layers come first. That order does not depend on the size of a rank's shard, so all
// ranks make the same buckets.
std::vector<GradientBucket> make_buckets(const Values& gradients) {
  const auto extents_of = [&](size_t i) { return *static_extents(gradients[i].shape()); };
  std::vector<GradientBucket> buckets;
  size_t bytes = kBucketBytes;
  for (size_t i = gradients.size(); i-- > 0;) {
    if (!gradients[i]) continue;
    const DType dtype = gradients[i].dtype();
    if (bytes >= kBucketBytes || dtype != gradients[buckets.back().members[0]].dtype()) {
      buckets.emplace_back();
      bytes = 0;
    }
    buckets.back().members.push_back(i);
    bytes += element_count(extents_of(i)) * size_of(dtype);
  }
  for (GradientBucket& bucket : buckets) {
    std::vector<int64_t> ends = {0};
    for (const size_t i : bucket.members)
      ends.push_back(ends.back() + element_count(extents_of(i)));
    bucket.numbers =
        std::make_shared<Tensor>(gradients[bucket.members[0]].dtype(), Extents{ends.back()});
    for (size_t m = 0; m < bucket.members.size(); ++m) {
      bucket.parts.push_back(
          bucket.numbers->rows(ends[m], ends[m + 1]).reshaped(extents_of(bucket.members[m])));
    }
  }
  return buckets;
}

// Moves the last `count` nodes of `block` up to where their inputs are known, keeping their order.
void hoist(Block& block, size_t count) {
  const std::vector<Node*> nodes = std::exchange(block.nodes, {});
  const auto staying = std::span(nodes).first(nodes.size() - count);
  std::unordered_map<const Node*, size_t> ends;
  for (size_t i = 0; i < staying.size(); ++i) ends[staying[i]] = i + 1;
  size_t placed = 0;
  const auto place_until = [&](size_t end) {
    for (; placed < end; ++placed) block.nodes.push_back(staying[placed]);
  };
  for (Node* node : std::span(nodes).last(count)) {
    for (const Value input : node->inputs) place_until(ends[&input.node()]);
    block.nodes.push_back(node);
  }
  place_until(staying.size());
}

// Draws this rank's slice of what a uniform Random op would draw, and skips the rest.
struct RandomShare final : Op {
  RandomShare(Type type, int64_t skipped) : type(std::move(type)), skipped(skipped) {}

  std::string_view name() const override { return "Random"; }
  Types infer(Graph&, Inputs) const override { return {type}; }
  Purity purity() const override { return Purity::kVolatile; }

  void evaluate(Evaluation& call) const override {
    const Environment& environment = call.environment();
    cpu::draw_uniform(*environment.workspace, (*environment.random)(), call.output().size(),
                      call.output().mutable_data<float>(), skipped);
  }

  Type type;
  int64_t skipped;
};

}  // namespace

Values sum_gradients(Graph& graph, Values gradients, const ops::BatchShard& share) {
  Values dense(gradients.size());
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i] || keras::is_sparse(gradients[i])) continue;
    const bool is_double = gradients[i].dtype() == DType::kFloat64;
    dense[i] = is_double ? gradients[i] : ops::cast(gradients[i], DType::kFloat32);
  }
  const std::vector<GradientBucket> buckets = make_buckets(dense);
  for (const GradientBucket& bucket : buckets) {
    Values inputs;
    for (const size_t i : bucket.members) inputs.push_back(dense[i]);
    graph.add(SendGradients(bucket, share.is_idle), std::move(inputs));
  }
  hoist(graph.main(), buckets.size());
  // Sparse gradients use a SumOverRanks op, through which the optimizer can still find the
  // individual lookups of an embedding.
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (gradients[i] && !dense[i]) gradients[i] = ops::sum_over_ranks(gradients[i], share);
  }
  for (const GradientBucket& bucket : buckets) {
    for (size_t m = 0; m < bucket.members.size(); ++m)
      gradients[bucket.members[m]] = graph.add(ReceiveGradient(bucket.parts[m]), {}).output();
  }
  return gradients;
}

bool comes_from_other_ranks(const Op& op) {
  return dynamic_cast<const ops::SumOverRanks*>(&op) != nullptr ||
         dynamic_cast<const ReceiveGradient*>(&op) != nullptr;
}

void share_random_numbers(Graph& graph, const ops::BatchShard& share) {
  uint32_t batch_axes = 0;
  for (const Value input : graph.main().parameters) {
    if (input.rank() > 0) batch_axes |= input.dim(0).lineage.input_axes;
  }
  const auto counts_samples = [&](const Dim& size) {
    return (size.lineage.input_axes & batch_axes) != 0 && size.is_constant() &&
           size.value() % share.count == 0;
  };
  rewrite(graph, [&](Node& node) -> std::optional<Values> {
    const auto* random = node.as<ops::Random>();
    if (!random) return std::nullopt;
    Shape shape = node.output().shape();
    const int64_t axis = std::ranges::find_if(shape, counts_samples) - shape.begin();
    if (axis == std::ssize(shape)) return std::nullopt;
    const DType dtype = random->type.dtype;
    const std::optional<Extents> extents = static_extents(shape);
    if (axis == 0 && extents && dtype == DType::kFloat32 &&
        random->distribution == ops::Random::Distribution::kUniform) {
      const int64_t skipped = element_count(*extents) / share.count * share.first;
      return graph.add(RandomShare(random->type, skipped), {}).outputs();
    }
    const int64_t each = shape[axis].value() / share.count;
    shape[axis] = each * share.batch;
    return Values{ops::narrow(ops::random(graph, random->distribution, dtype, shape), axis,
                              each * share.first, each * share.count)};
  });
}

}  // namespace trueshape::train

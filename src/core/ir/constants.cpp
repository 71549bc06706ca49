#include "core/ir/constants.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/elements.h"
#include "core/base/tensor_access.h"

namespace trueshape {
namespace {

// Enough for the paddings or the shapes of a few tensors together.
constexpr int64_t kMostTrackedElements = 64;
// Larger constants are worked out again when needed rather than kept, to save memory.
constexpr int64_t kLargestRemembered = 4096;

ValueInfo& fact_of(Value value) { return value.node().output_info[value.index()]; }

Types types_of(const Node& node) {
  Types types;
  for (const ValueInfo& fact : node.output_info) types.push_back(fact.type);
  return types;
}

void compute_outputs(Node& node) {
  std::vector<Tensor> inputs;
  for (const Value input : node.inputs) inputs.push_back(fact_of(input).computed);
  std::vector<Tensor> outputs = evaluate_op(*node.op, std::move(inputs), types_of(node));
  for (int i = 0; i < node.output_count(); ++i)
    node.output_info[i].computed = std::move(outputs[i]);
}

// A float is tracked only if it is a short binary fraction, so that arithmetic on it is exact.
std::optional<Element> as_ratio(double value) {
  for (int64_t denominator = 1; denominator <= 1024; denominator *= 2) {
    const double numerator = value * static_cast<double>(denominator);
    if (numerator == std::trunc(numerator) && std::abs(numerator) < 0x1p24) {
      return Element{static_cast<int64_t>(numerator), denominator};
    }
  }
  return std::nullopt;
}

void learn_elements(Value value, Elements elements) {
  if (std::ranges::none_of(elements, [](const auto& element) { return element.has_value(); }))
    return;
  ValueInfo& fact = fact_of(value);
  const auto is_whole_constant = [](const std::optional<Element>& element) {
    return element && element->numerator.is_constant() && element->denominator == 1;
  };
  if (fact.is_constant) {
    // The computed constant decides the values; only the lineage is taken from `elements`.
    Elements exact = elements_of(value.constant());
    for (size_t i = 0; i < exact.size(); ++i) {
      if (exact[i] && elements[i]) exact[i]->numerator.lineage = elements[i]->numerator.lineage;
    }
    elements = std::move(exact);
  } else if (std::ranges::all_of(elements, is_whole_constant)) {
    fact.is_constant = true;
    fact.computed = Tensor(fact.type.dtype, *static_extents(*fact.type.shape));
    for (int64_t i = 0; i < std::ssize(elements); ++i) {
      store(fact.computed, i, elements[i]->numerator.value());
    }
  }
  fact.elements = std::move(elements);
}

bool has_static_outputs(const Node& node) {
  return std::ranges::all_of(node.output_info, [](const ValueInfo& fact) {
    return fact.type.shape && std::ranges::all_of(*fact.type.shape, &Dim::is_constant);
  });
}

// Floats are tracked only downstream of sizes, so that no weight is read needlessly.
bool may_carry_sizes(const Node& node) {
  if (node.output_count() != 1 || !tracked_element_count(node.output_info[0].type)) return false;
  if (std::ranges::any_of(node.inputs, [](Value in) { return fact_of(in).elements.has_value(); })) {
    return true;
  }
  return !is_float(node.output_info[0].type.dtype) && !node.output_info[0].is_constant;
}

}  // namespace

std::optional<int64_t> tracked_element_count(const Type& type) {
  if (!type.shape || type.dtype > DType::kBool) return std::nullopt;
  int64_t count = 1;
  for (const Dim& dim : *type.shape) {
    if (!dim.is_constant() || dim.value() > kMostTrackedElements) return std::nullopt;
    count *= dim.value();
    if (count > kMostTrackedElements) return std::nullopt;
  }
  return count;
}

Elements elements_of(const Tensor& tensor) {
  Elements elements(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) {
    elements[i] = is_float(tensor.dtype()) ? as_ratio(load<double>(tensor, i))
                                           : Element{load<int64_t>(tensor, i)};
  }
  return elements;
}

std::vector<Tensor> evaluate_op(const Op& op, std::vector<Tensor> inputs, const Types& outputs) {
  if (op.storage() == Op::Storage::kView) {
    return {inputs[0].reshaped(*static_extents(*outputs[0].shape))};
  }
  std::vector<Tensor> slots = std::move(inputs);
  std::vector<Operand> operands;
  std::vector<int> output_slots;
  operands.reserve(slots.size());
  for (int i = 0; i < std::ssize(slots); ++i) operands.push_back({i});
  for (const Type& type : outputs) {
    output_slots.push_back(static_cast<int>(slots.size()));
    slots.push_back(op.storage() == Op::Storage::kProvided
                        ? Tensor()
                        : TensorAccess::uninitialized(type.dtype, *static_extents(*type.shape)));
  }
  Environment environment;
  Evaluation call(slots, operands, output_slots, environment);
  op.evaluate(call);
  return {slots.begin() + std::ssize(operands), slots.end()};
}

Tensor compute_constant(Value value) {
  // This does not recurse, since a chain of constants may be as long as the graph.
  Values pending = {value};
  std::vector<Node*> computed;
  while (!pending.empty()) {
    Node& node = pending.back().node();
    const size_t waiting = pending.size();
    if (!fact_of(pending.back()).computed) {
      for (const Value input : node.inputs) {
        if (!fact_of(input).computed) pending.push_back(input);
      }
      if (pending.size() > waiting) continue;
      compute_outputs(node);
      computed.push_back(&node);
    }
    pending.pop_back();
  }
  Tensor result = fact_of(value).computed;
  for (Node* node : computed) {
    for (ValueInfo& fact : node->output_info) {
      if (fact.computed.size() > kLargestRemembered) fact.computed = {};
    }
  }
  return result;
}

void propagate_constants(Node& node) {
  const bool foldable = node.op->purity() == Op::Purity::kPure &&
                        std::ranges::all_of(node.inputs, &Value::is_constant);
  // Where sizes depend on data and the data is constant, compute them now.
  const bool sized_by_constants = foldable && !has_static_outputs(node) &&
                                  node.op->storage() == Op::Storage::kProvided &&
                                  !node.definitions.empty() && !node.follows_opaque;
  if (sized_by_constants) {
    for (const Value input : node.inputs) fact_of(input).computed = input.constant();
    compute_outputs(node);
    for (ValueInfo& fact : node.output_info) fact.type.shape = to_shape(fact.computed.extents());
    node.definitions.clear();
  }
  for (ValueInfo& fact : node.output_info) fact.is_constant = foldable && has_static_outputs(node);

  // The elements of a constant are tracked too if they are sizes, so that they keep their lineage.
  if (may_carry_sizes(node) || (node.inputs.empty() && node.output_count() == 1)) {
    if (std::optional<Elements> elements = node.op->elements(node)) {
      learn_elements(node.output(), std::move(*elements));
    }
  }
}

std::optional<Elements> move_elements(const Node& node, int data_inputs) {
  if (node.op->purity() != Op::Purity::kPure) return std::nullopt;
  Elements pool;
  std::vector<Tensor> inputs;
  for (const Value input : node.inputs) {
    if (std::ssize(inputs) >= data_inputs) {
      if (!input.is_constant()) return std::nullopt;
      inputs.push_back(input.constant());
      continue;
    }
    const std::optional<Elements> elements = input.elements();
    if (!elements) return std::nullopt;
    Tensor& positions = inputs.emplace_back(DType::kInt32, *static_extents(input.shape()));
    const std::span<int32_t> numbers = positions.mutable_values<int32_t>();
    std::iota(numbers.begin(), numbers.end(), static_cast<int32_t>(pool.size()));
    pool.insert(pool.end(), elements->begin(), elements->end());
  }
  const Tensor moved = evaluate_op(*node.op, std::move(inputs),
                                   {{DType::kInt32, node.output_info[0].type.shape}})[0];
  Elements result;
  for (const int32_t position : moved.values<int32_t>()) result.push_back(pool[position]);
  return result;
}

}  // namespace trueshape

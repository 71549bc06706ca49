#include "check/samples/input_uses.h"

#include <cmath>
#include <numeric>

#include "core/base/elements.h"
#include "core/base/integers.h"
#include "core/ir/constants.h"
#include "core/ir/rewrite.h"
#include "core/ops/array/lookup.h"
#include "core/ops/control/assertion.h"
#include "core/ops/control/control.h"
#include "core/ops/core.h"

namespace trueshape::checking {
namespace {

// How many ops to trace back from the use of an id or a condition. It also bounds the recursion.
constexpr int kFarthestUse = 24;

std::optional<double> number_in(Value value) {
  if (value.is_opaque() || !value.is_constant() || !is_plain(value.dtype()) ||
      product(value.shape()) != 1) {
    return std::nullopt;
  }
  const auto number = load<double>(value.constant());
  return std::isfinite(number) ? std::optional(number) : std::nullopt;
}

// Maps the elements of a value to input elements, if it only rearranges or slightly changes them.
struct ElementSources {
  // For each element, its index among the elements of all inputs, or -1.
  Tensor places;
  // The constant that has been added to the input elements.
  int64_t offset = 0;
};

class ElementSourceFinder {
 public:
  explicit ElementSourceFinder(const Program& program) : program_(program) {
    for (const Input& input : program.inputs())
      starts_.push_back(starts_.back() + product(input.value.shape()).value());
  }

  std::optional<ElementSources> element_sources_of(Value value, int distance = 0) {
    if (distance > kFarthestUse || value.is_opaque() || value.is_constant()) return std::nullopt;
    const std::optional<Extents> extents = static_extents(value.shape());
    if (!extents) return std::nullopt;
    if (const auto known = known_sources_.find(value.id()); known != known_sources_.end())
      return known->second;
    return known_sources_[value.id()] = follow(value, *extents, distance + 1);
  }

  // Splits a place into the index of an input and the index of an element in that input.
  std::pair<size_t, size_t> locate(int64_t place) const {
    const auto start = std::ranges::upper_bound(starts_, place) - 1;
    return {start - starts_.begin(), place - *start};
  }

 private:
  std::optional<ElementSources> follow(Value value, const Extents& extents, int distance) {
    const auto input = std::ranges::find(program_.inputs(), value, &Input::value);
    if (input != program_.inputs().end()) {
      Tensor places(DType::kInt64, extents);
      const std::span<int64_t> numbers = places.mutable_values<int64_t>();
      std::iota(numbers.begin(), numbers.end(), starts_[input - program_.inputs().begin()]);
      return ElementSources{places};
    }
    const Node& node = value.node();
    const auto* gather = node.as<ops::Gather>();
    if (node.as<ops::Slice>() || node.as<ops::Transpose>() || node.as<ops::Broadcast>() ||
        node.as<ops::Concat>() || (gather && node.inputs[1].is_constant())) {
      return follow_movement(node, distance);
    }
    for (const auto& [operand, offset] : operands_kept_by(node)) {
      const std::optional<ElementSources> sources = element_sources_of(operand, distance);
      if (sources && sources->places.size() == element_count(extents))
        return ElementSources{sources->places.reshaped(extents), sources->offset + offset};
    }
    return std::nullopt;
  }

  // The operands whose elements the node passes on in order, each with the constant that it adds.
  static std::vector<std::pair<Value, int64_t>> operands_kept_by(const Node& node) {
    using enum ops::Binary::Function;
    const Values& in = node.inputs;
    if (node.as<ops::Select>()) return {{in[2], 0}, {in[1], 0}};
    if (node.as<ops::Reshape>() || node.as<ops::Cast>() || node.as<ops::StopGradient>())
      return {{in[0], 0}};
    if (const auto* unary = node.as<ops::Unary>()) {
      using Function = ops::Unary::Function;
      const bool keeps = unary->function == Function::kFloor ||
                         unary->function == Function::kRound || unary->function == Function::kAbs;
      if (keeps) return {{in[0], 0}};
    }
    const auto* binary = node.as<ops::Binary>();
    if (!binary) return {};
    const auto function = binary->function;
    if (function == kMin || function == kMax) return {{in[0], 0}, {in[1], 0}};
    if (function == kFloorMod || function == kTruncateMod) return {{in[0], 0}};
    const std::optional<double> term =
        function == kAdd || function == kSub ? number_in(in[1]) : std::nullopt;
    if (!term || std::abs(*term) > INT32_MAX) return {};
    return {{in[0], std::llround(function == kAdd ? *term : -*term)}};
  }

  // Evaluates the op on the tensors of places, which shows where it moves each element.
  std::optional<ElementSources> follow_movement(const Node& node, int distance) {
    if (node.op->purity() != Op::Purity::kPure) return std::nullopt;
    std::optional<int64_t> offset;
    std::vector<Tensor> operands;
    for (const Value operand : node.inputs) {
      const std::optional<ElementSources> sources = element_sources_of(operand, distance);
      if (sources) offset = sources->offset;
      operands.push_back(sources ? sources->places : Tensor());
    }
    if (!offset) return std::nullopt;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i]) continue;
      const std::optional<Extents> extents = static_extents(node.inputs[i].shape());
      if (!extents) return std::nullopt;
      operands[i] = Tensor(DType::kInt64, *extents);
      std::ranges::fill(operands[i].mutable_values<int64_t>(), -1);
    }
    if (node.as<ops::Gather>()) operands[1] = node.inputs[1].constant();
    const Type type = {DType::kInt64, node.output_info[0].type.shape};
    return ElementSources{evaluate_op(*node.op, std::move(operands), {type})[0], *offset};
  }

  const Program& program_;
  std::vector<int64_t> starts_ = {0};
  std::map<int, std::optional<ElementSources>> known_sources_;
};

// The number of classes, if `value` is the range that a one-hot encoding compares ids with.
std::optional<int64_t> count_classes(Value value) {
  while (value.node().as<ops::Reshape>()) value = value.node().inputs[0];
  const auto* iota = value.node().as<ops::Iota>();
  return iota && iota->length.is_constant() ? std::optional(iota->length.value()) : std::nullopt;
}

class UseFinder {
 public:
  explicit UseFinder(const Program& program) : program_(program), source_finder_(program) {
    uses.inputs.resize(program.inputs().size());
    for_each_node(program.graph().main(), [&](const Node& node) { visit(node); });
  }

  InputUses uses;

 private:
  void visit(const Node& node) {
    if (std::ranges::any_of(node.inputs, &Value::is_opaque)) return;
    if (const auto* gather = node.as<ops::Gather>()) {
      const Value table = node.inputs[0];
      const Dim& rows = table.dim(gather->axis);
      const bool is_stored = gather->axis == 0 && table.is_constant();
      if (rows.is_constant())
        add(node.inputs[1], {.count = rows.value(), .table = is_stored ? table : Value()});
    } else if (const auto* lookup = node.as<ops::Lookup>()) {
      const Tensor keys = lookup->table->keys();
      // One extra id stands for all the keys that are not in the table.
      const IdTable choice = {.count = keys.size() + 1, .keys = keys};
      if (!add(node.inputs[0], choice) && keys.dtype() == DType::kString) add_to_texts(choice);
    } else if (node.as<ops::Branch>()) {
      add(node.inputs[0], {.count = std::ssize(node.blocks)});
    } else if (const auto* compare = node.as<ops::Compare>()) {
      using enum ops::Compare::Test;
      if (compare->test != kEqual && compare->test != kNotEqual) return;
      if (const auto classes = count_classes(node.inputs[1])) add(node.inputs[0], {*classes});
      if (const auto number = number_in(node.inputs[1])) add_padding(node.inputs[0], *number);
    }
  }

  bool add(Value ids, IdTable choice) {
    const std::optional<ElementSources> sources = source_finder_.element_sources_of(ids);
    if (!sources || choice.count == 0) return false;
    choice.first_id = -sources->offset;
    uses.choices.push_back(std::move(choice));
    for (const int64_t place : sources->places.values<int64_t>()) {
      if (place >= 0) assign(source_finder_.locate(place));
    }
    return true;
  }

  // String ops hide which input reaches the table, so every string input gets the table's words.
  void add_to_texts(IdTable choice) {
    choice.is_in_text = true;
    uses.choices.push_back(std::move(choice));
    for (size_t input = 0; input < uses.inputs.size(); ++input) {
      if (program_.inputs()[input].value.dtype() != DType::kString) continue;
      for (size_t element = 0; element < size_of_input(input); ++element) assign({input, element});
    }
  }

  // Assigns the latest table to an element, unless it already has a smaller or more direct one.
  void assign(std::pair<size_t, size_t> element) {
    if (program_.inputs()[element.first].value.dtype() == DType::kBool) return;
    std::vector<int>& choices = uses.inputs[element.first].choices;
    choices.resize(size_of_input(element.first), -1);
    int& place = choices[element.second];
    const auto cost = [](const IdTable& choice) {
      return std::pair(choice.is_in_text, choice.count);
    };
    if (place < 0 || cost(uses.choices.back()) < cost(uses.choices[place]))
      place = static_cast<int>(uses.choices.size()) - 1;
  }

  void add_padding(Value value, double padding) {
    const std::optional<ElementSources> sources = source_finder_.element_sources_of(value);
    if (!sources) return;
    for (const int64_t place : sources->places.values<int64_t>()) {
      if (place < 0) continue;
      std::optional<double>& known = uses.inputs[source_finder_.locate(place).first].padding;
      if (!known) known = padding - static_cast<double>(sources->offset);
    }
  }

  size_t size_of_input(size_t input) const {
    return product(program_.inputs()[input].value.shape()).value();
  }

  const Program& program_;
  ElementSourceFinder source_finder_;
};

// Visits each comparison with a constant that `condition` is computed from.
void for_each_threshold(Value condition, FunctionRef<void(Value compared, double number)> visit) {
  Values pending = {condition};
  for (int step = 0; step < 2 * kFarthestUse && !pending.empty(); ++step) {
    const Node& node = pending.back().node();
    pending.pop_back();
    if (!node.as<ops::Compare>()) {
      pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
      continue;
    }
    for (const size_t side : {0, 1}) {
      if (const auto number = number_in(node.inputs[side])) visit(node.inputs[1 - side], *number);
    }
  }
}

bool is_a_size(Value value) {
  const std::optional<Elements> elements = value.is_opaque() ? std::nullopt : value.elements();
  return elements && !elements->empty() && elements->front().has_value();
}

}  // namespace

InputUses find_input_uses(const Program& program) { return UseFinder(program).uses; }

Thresholds find_thresholds(const Program& program) {
  Thresholds found;
  for_each_node(program.graph().main(), [&](const Node& node) {
    const bool branches = node.as<ops::Branch>() != nullptr;
    if (!branches && !node.as<ops::Assert>()) return;
    // tf.debugging wraps an assertion in a branch that returns only bools, or nothing.
    const bool computes =
        branches && std::ranges::any_of(node.output_info, [](const ValueInfo& fact) {
          return fact.type.dtype != DType::kBool;
        });
    found.has_branches |= computes;
    for_each_threshold(node.inputs[0], [&](Value compared, double number) {
      if (!is_a_size(compared)) {
        (computes ? found.of_branches : found.of_assertions).insert(number);
      } else if (computes && std::abs(number) < INT32_MAX) {
        found.of_sizes.insert(std::llround(number));
      }
    });
  });
  return found;
}

}  // namespace trueshape::checking

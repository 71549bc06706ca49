#include "check/data_values.h"

#include <cmath>

#include "core/base/elements.h"
#include "core/base/fail.h"
#include "core/base/places.h"
#include "core/ir/constants.h"
#include "core/ops/array/gather.h"
#include "core/ops/array/source.h"

namespace trueshape::checking {
namespace {

// Computes a lookup's ids from the data, if that takes only a few casts, slices or comparisons.
class IdDeriver {
 public:
  IdDeriver(const Program& program, std::span<const InputData> data)
      : program_(program), data_(data) {}

  // Null if the ids depend on weights or on many ops, since a check computes no activations.
  Tensor derive(Value value) {
    const Value copy = copy_of(value);
    return copy && source_ ? copy.constant() : Tensor();
  }

  // The first data that the ids come from.
  const InputData& source() const { return *source_; }

 private:
  static constexpr int kMostSteps = 32;

  Value copy_of(Value value) {
    if (++steps_ > kMostSteps || value.is_opaque() || !static_extents(value.shape())) return {};
    const auto input = std::ranges::find(program_.inputs(), value, &Input::value);
    if (input != program_.inputs().end()) {
      const InputData& fed = data_[input - program_.inputs().begin()];
      if (!source_) source_ = &fed;
      return ops::constant(scratch_, fed.tensor);
    }
    if (value.is_constant()) {
      return tracked_element_count(value.type()) ? ops::constant(scratch_, value.constant())
                                                 : Value();
    }
    const Node& node = value.node();
    if (node.op->purity() != Op::Purity::kPure || !node.blocks.empty()) return {};
    Values operands;
    for (const Value operand : node.inputs) {
      if (!operands.emplace_back(copy_of(operand))) return {};
    }
    return scratch_.add(node.op, std::move(operands)).output(value.index());
  }

  const Program& program_;
  std::span<const InputData> data_;
  Graph scratch_;
  const InputData* source_ = nullptr;
  int steps_ = 0;
};

std::optional<Finding> find_id_out_of_range(const Node& node, const Program& program,
                                            std::span<const InputData> data) {
  const auto* gather = node.as<ops::Gather>();
  if (!gather) return std::nullopt;
  const Dim& rows = node.inputs[0].dim(gather->axis);
  IdDeriver deriver(program, data);
  const Tensor ids = deriver.derive(node.inputs[1]);
  if (!rows.is_constant() || ids.size() == 0) return std::nullopt;
  const auto [lowest, highest] = std::ranges::minmax(load_all<int64_t>(ids));
  if (lowest >= 0 && highest < rows.value()) return std::nullopt;

  const Origin& table = program.graph().origins()[node.origin];
  const std::string& source = deriver.source().source;
  Finding finding{
      .code = Code::kIndexRange,
      .message = fmt::format("{} holds the id {}, but `{}` has {}, for the ids 0 to {}", source,
                             lowest < 0 ? lowest : highest, table.name,
                             count_of(rows.value(), "row"), rows.value() - 1),

      .help = lowest == 1 && highest == rows.value()
                  ? "the ids start at 1: subtract 1 from them, or give the table one more row"
                  : "",
      .trace = {{source, fmt::format("ids {}..{}", lowest, highest),
                 reported(to_shape(deriver.source().tensor.extents()))},
                {table.name, table.op, reported(node.inputs[0].shape())}},
      .arguments = {{"lowest", lowest}, {"highest", highest}, {"rows", rows.value()}},
  };
  set_at(finding, Place::Kind::kLayer, table.name, table.op);
  set_cause(finding, Place::Kind::kData, source);
  return finding;
}

int64_t count_not_finite(const Tensor& tensor) {
  const auto is_bad = [](auto number) { return !std::isfinite(number); };
  if (tensor.dtype() == DType::kFloat32)
    return std::ranges::count_if(tensor.values<float>(), is_bad);
  int64_t count = 0;
  for (int64_t i = 0; is_float(tensor.dtype()) && i < tensor.size(); ++i) {
    if (is_bad(load<double>(tensor, i))) ++count;
  }
  return count;
}

}  // namespace

std::vector<Finding> find_bad_values(const Program& program, std::span<const InputData> data) {
  std::vector<Finding> findings;
  for (const Node* node : program.graph().main().nodes) {
    const std::optional<Finding> stray = find_id_out_of_range(*node, program, data);
    if (stray && std::ranges::count(findings, stray->cause, &Finding::cause) == 0) {
      findings.push_back(*stray);
    }
  }
  for (size_t i = 0; i < data.size(); ++i) {
    const int64_t count = count_not_finite(data[i].tensor);
    if (count == 0) continue;
    findings.push_back({
        .code = Code::kNotFinite,
        .severity = Severity::kWarning,
        .message =
            fmt::format("{} holds {}", data[i].source, count_of(count, "NaN or infinite value")),
        .arguments = {{"count", count}},
    });
    set_at(findings.back(), Place::Kind::kInput, program.inputs()[i].name);
    set_cause(findings.back(), Place::Kind::kData, data[i].source);
  }
  return findings;
}

}  // namespace trueshape::checking

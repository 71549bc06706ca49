#include "diagnose/data_values.h"

#include <cmath>

#include "base/elements.h"
#include "base/fail.h"
#include "ops/gather.h"
#include "ops/source.h"

namespace trueshape::diagnose {
namespace {

// Ids reach their table through a few casts, reshapes and slices. Any more would be activations.
constexpr size_t kLongestWayToTable = 8;

// Values that follow from one input alone, and that input's position.
struct Derived {
  Tensor values;
  size_t input = 0;
};

std::optional<Derived> derive(Value value, const Program& program, std::span<const Fed> data) {
  std::vector<Value> way;
  while (value.node().inputs.size() == 1 && way.size() < kLongestWayToTable) {
    const Node& node = value.node();
    if (node.op->purity() != Op::Purity::kPure || !node.blocks.empty()) return std::nullopt;
    way.push_back(std::exchange(value, node.inputs.front()));
  }
  const auto input = std::ranges::find(program.inputs(), value, &Input::value);
  if (input == program.inputs().end()) return std::nullopt;
  const size_t position = input - program.inputs().begin();
  Graph scratch;
  value = ops::constant(scratch, data[position].tensor);
  for (const Value step : way | std::views::reverse) {
    if (step.is_opaque() || !static_extents(step.shape())) return std::nullopt;
    value = scratch.add(step.node().op, {value}).output(step.index());
  }
  const Tensor values = value.constant();
  return values ? std::optional(Derived{values, position}) : std::nullopt;
}

std::optional<Finding> find_stray_id(const Node& node, const Program& program,
                                     std::span<const Fed> data) {
  const auto* gather = node.as<ops::Gather>();
  if (!gather) return std::nullopt;
  const Dim& rows = node.inputs[0].dim(gather->axis);
  const std::optional<Derived> ids = derive(node.inputs[1], program, data);
  if (!rows.is_constant() || !ids || ids->values.size() == 0) return std::nullopt;
  const auto [lowest, highest] = std::ranges::minmax(load_all<int64_t>(ids->values));
  if (lowest >= 0 && highest < rows.value()) return std::nullopt;

  const Origin& table = program.graph().origins()[node.origin];
  const std::string& source = data[ids->input].source;
  return Finding{
      .code = Code::kIndexRange,
      .message = fmt::format("{} holds the id {}, but `{}` has {}, for the ids 0 to {}", source,
                             lowest < 0 ? lowest : highest, table.name,
                             count_of(rows.value(), "row"), rows.value() - 1),
      .at = table.name,
      .cause = source,
      .help = lowest == 1 && highest == rows.value()
                  ? "the ids start at 1: subtract 1 from them, or give the table one more row"
                  : "",
      .trace = {{source, fmt::format("ids {}..{}", lowest, highest),
                 report(to_shape(data[ids->input].tensor.extents()))},
                {table.name, table.op, report(node.inputs[0].shape())}},
  };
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

std::vector<Finding> find_bad_values(const Program& program, std::span<const Fed> data) {
  std::vector<Finding> findings;
  for (const Node* node : program.graph().main().nodes) {
    const std::optional<Finding> stray = find_stray_id(*node, program, data);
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
        .at = program.inputs()[i].name,
        .cause = data[i].source,
    });
  }
  return findings;
}

}  // namespace trueshape::diagnose

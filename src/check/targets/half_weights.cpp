// Weights that a half-float texture cannot hold.
#include <cmath>

#include "check/targets/checks.h"
#include "convert/graph/passes.h"
#include "core/base/elements.h"
#include "core/base/fail.h"
#include "core/base/word_list.h"

namespace trueshape::targets {
namespace {

constexpr double kLargestHalf = 65504;
// Half of the smallest half float: what is no larger rounds to zero.
constexpr double kVanishing = 0x1p-25;

// A constant read only by these ops may overflow: it is a bound, for which infinity works as well,
// or it is read on the CPU.
constexpr std::string_view kOpsOfBounds =
    "Minimum Maximum ClipByValue Less LessEqual Greater GreaterEqual NonMaxSuppressionV2 "
    "NonMaxSuppressionV3 NonMaxSuppressionV4 NonMaxSuppressionV5";

double largest_finite_magnitude(const StoredTensor& stored) {
  const Tensor tensor = stored.read().cast(DType::kFloat32);
  float largest = 0;
  for (const float x : tensor.values<float>()) {
    if (std::isfinite(x)) largest = std::max(largest, std::abs(x));
  }
  return largest;
}

// Keeps one error, for the first weight that must corrupt the results, and one warning, for the
// first that may.
class HalfWeightFaults {
 public:
  // `is_only_chosen` marks a constant that only Select reads, such as a mask's low score. It does
  // harm only where it is selected, so its overflow is a warning.
  void consider(std::string_view name, std::string_view op, std::string_view subject,
                const StoredTensor& weight, bool is_only_chosen = false) {
    if (error_ || !weight || !is_float(weight.dtype())) return;
    const double largest = largest_finite_magnitude(weight);
    const bool overflows = largest > kLargestHalf;
    if (!overflows && (largest == 0 || largest > kVanishing)) return;
    Finding finding = fault_at(
        Code::kTargetPrecision, name, op,
        overflows ? fmt::format("{} reaches {:.6g}, and half floats end at 65504", subject, largest)
                  : fmt::format("{} reaches only {:.3g}, which is zero as a half float", subject,
                                largest),
        "use tfjs-wasm on such devices, which has full floats");
    if (overflows && !is_only_chosen) {
      error_ = std::move(finding);
    } else if (!warning_) {
      finding.severity = Severity::kWarning;
      warning_ = std::move(finding);
    }
  }

  Findings findings() const {
    Findings found;
    if (error_) found.push_back(*error_);
    if (warning_) found.push_back(*warning_);
    return found;
  }

 private:
  std::optional<Finding> error_;
  std::optional<Finding> warning_;
};

}  // namespace

Findings check_half_weights(const Graph& graph) {
  HalfWeightFaults faults;
  for (const Variable& variable : graph.variables()) {
    const Origin& layer = graph.origins()[variable.origin];
    faults.consider(layer.name, layer.op, fmt::format("the weight `{}`", variable.key),
                    variable.initial);
  }
  return faults.findings();
}

Findings check_half_weights(converting::GraphDraft& draft) {
  HalfWeightFaults faults;
  draft.for_each_body([&](const converting::Nodes& body, const std::set<std::string>& roots) {
    std::set<std::string_view> computed_with(roots.begin(), roots.end());
    std::set<std::string_view> chosen;
    for (const converting::NodeDef& node : body) {
      if (is_among(node.op, kOpsOfBounds)) continue;
      for (const std::string& input : converting::data_inputs(node)) {
        (node.op.starts_with("Select") ? chosen : computed_with).insert(converting::node_of(input));
      }
    }
    for (const converting::NodeDef& node : body) {
      if (node.op != "Const" || !node.find("value")) continue;
      const bool is_computed_with = computed_with.contains(node.name);
      if (!is_computed_with && !chosen.contains(node.name)) continue;
      faults.consider(node.name, node.op, "its value", node.find("value")->tensor(),
                      !is_computed_with);
    }
  });
  return faults.findings();
}

}  // namespace trueshape::targets

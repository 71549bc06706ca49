#include "core/ops/control/assertion.h"

#include <cmath>

#include "core/base/elements.h"
#include "core/ir/demands.h"
#include "core/ops/array/movement.h"

namespace trueshape::ops {
namespace {

std::string spell_element(const Tensor& tensor, int64_t index) {
  if (tensor.dtype() == DType::kString) return tensor.data<std::string>()[index];
  if (is_float(tensor.dtype())) return fmt::format("{:g}", load<double>(tensor, index));
  return std::to_string(load<int64_t>(tensor, index));
}

// A null tensor stands for a value that is not known until the model runs.
std::string spell(const Tensor& tensor, int64_t most_elements) {
  if (!tensor) return "?";
  if (tensor.rank() == 0) return spell_element(tensor, 0);
  std::vector<std::string> parts;
  for (int64_t i = 0; i < tensor.size() && i != most_elements; ++i) {
    parts.push_back(spell_element(tensor, i));
  }
  if (std::ssize(parts) < tensor.size()) parts.emplace_back("...");
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

[[noreturn]] void fail_assertion(const std::vector<Tensor>& data, int64_t most_elements) {
  std::string message;
  for (const Tensor& tensor : data) {
    const std::string part = spell(tensor, most_elements);
    if (!part.empty()) message += (message.ends_with(' ') ? "" : " ") + part;
  }
  fail(Code::kAssertFailed, "an assertion fails:{}", message);
}

}  // namespace

Types Assert::infer(Graph&, Inputs in) const {
  if (in[0].dtype() != DType::kBool) {
    fail(Code::kInvalidOp, "the condition must be a bool, not {}", in[0].dtype());
  }
  return {};
}

void Assert::evaluate(Evaluation& call) const {
  if (load<int64_t>(call.input()) != 0) return;
  std::vector<Tensor> data;
  for (int i = 1; i < call.input_count(); ++i) data.push_back(call.input(i));
  fail_assertion(data, most_elements);
}

std::string AssertFinite::settings() const { return fmt::format("message=\"{}\"", message); }

Types AssertFinite::infer(Graph&, Inputs in) const {
  require_float(in[0], "the input");
  return {};
}

void AssertFinite::evaluate(Evaluation& call) const {
  for (int64_t i = 0; i < call.input().size(); ++i) {
    const auto value = load<double>(call.input(), i);
    if (!std::isfinite(value)) fail(Code::kAssertFailed, "{}: element {} is {}", message, i, value);
  }
}

void assert_that(Value condition, Values data, int64_t most_elements) {
  condition = reshape(condition, {});
  if (!condition.is_constant() || condition.dtype() != DType::kBool) {
    data.insert(data.begin(), condition);
    condition.graph().add(Assert(most_elements), std::move(data));
  } else if (load<int64_t>(condition.constant()) == 0) {
    std::vector<Tensor> known;
    for (const Value value : data) known.push_back(value.constant());
    fail_assertion(known, most_elements);
  }
}

}  // namespace trueshape::ops

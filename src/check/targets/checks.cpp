#include "check/targets/checks.h"

#include "core/base/fail.h"
#include "core/base/places.h"
#include "core/base/suggest.h"
#include "core/base/word_list.h"
#include "frontends/tensorflow/flat_graph.h"

namespace trueshape {
namespace {

// In the order of the enum.
constexpr auto kTargetNames = std::to_array<std::string_view>(
    {"tfjs-cpu", "tfjs-wasm", "tfjs-webgl", "tfjs-webgl-f16", "tfjs-webgpu"});

}  // namespace

std::string_view name_of(Target target) { return kTargetNames[static_cast<size_t>(target)]; }

std::optional<Target> parse_target(std::string_view name) {
  const auto position = std::ranges::find(kTargetNames, name) - kTargetNames.begin();
  if (position == std::ssize(kTargetNames)) return std::nullopt;
  return static_cast<Target>(position);
}

namespace targets {
namespace {

struct MissingKernels {
  std::string_view backend;
  std::string_view ops;
};

constexpr MissingKernels kKernelGaps[] = {
#include "check/targets/kernel_gaps.inc"
};

// Merges the findings that report the same fault in several layers.
void merge_repeats(Findings& findings) {
  const auto kind_of = [](const Finding& finding) {
    const auto at = std::ranges::find(finding.places, Place::Role::kAt, &Place::role);
    return std::pair(at == finding.places.end() ? "" : at->op, std::string(problem_of(finding)));
  };
  std::map<std::pair<std::string, std::string>, int64_t> counts;
  std::erase_if(findings, [&](const Finding& finding) { return counts[kind_of(finding)]++ > 0; });
  for (Finding& finding : findings) {
    const int64_t others = counts[kind_of(finding)] - 1;
    if (others > 0) finding.message += fmt::format(" (likewise {} more)", others);
  }
}

}  // namespace

bool lacks_kernel(Target target, std::string_view op) {
  return std::ranges::any_of(kKernelGaps, [&](const MissingKernels& gaps) {
    return name_of(target).starts_with(gaps.backend) && is_among(op, gaps.ops);
  });
}

Finding fault_at(Code code, std::string_view name, std::string_view op, std::string_view message,
                 std::string help) {
  return at_layer(name, op,
                  {.code = code, .message = std::string(message), .help = std::move(help)});
}

Finding fault_at(Code code, std::string_view name, std::string_view op, std::string_view message,
                 Suggestion suggestion) {
  return at_layer(
      name, op,
      {.code = code, .message = std::string(message), .suggestions = {std::move(suggestion)}});
}

Assessment check_target(const checking::BoundModel& bound_model, Target target, bool trains) {
  const ModelFile& model = bound_model.model();
  const Program& program = bound_model.declared();
  const bool has_layers = holds_layers(model.format);
  Findings findings =
      has_layers ? check_layers(model, program, target, trains) : check_ops(model, program, target);
  merge_repeats(findings);
  if (has_layers && findings.empty()) findings = check_arithmetic(bound_model, target);
  if (trains && !has_layers) {
    findings.push_back(
        {.code = Code::kTargetConfig,
         .message = "TensorFlow.js cannot train a graph model",
         .cause = model.path.string(),
         .suggestions = {suggest("train it with {}, and then convert it", action::RunTrain{})}});
  }
  SizeLimits limits(program);
  std::ranges::move(check_precision(model, program, target, limits), std::back_inserter(findings));
  std::ranges::move(check_memory(program, target, limits), std::back_inserter(findings));
  for (Finding& finding : findings)
    finding.arguments.push_back({"target", std::string(name_of(target))});
  return {std::move(findings), limits.statements()};
}

}  // namespace targets
}  // namespace trueshape

// Finds what a TensorFlow.js back end would reject, compute wrongly or lack the memory for.
#pragma once

#include "check/bound_model.h"
#include "check/targets/size_limits.h"
#include "convert/graph/draft.h"
#include "trueshape/target.h"

namespace trueshape::targets {

using Findings = std::vector<Finding>;

struct Assessment {
  Findings findings;
  // What the target asks of the free sizes, beyond what the model does: "h*w <= 2048".
  std::vector<std::string> requirements;
};

// A graph is checked as it would be after conversion, and a Keras file as a layers model.
Assessment check_target(const checking::BoundModel& bound_model, Target target, bool trains);

// The parts of check_target, each defined in its own file.
Findings check_layers(const ModelFile& model, const Program& program, Target target, bool trains);
Findings check_arithmetic(const checking::BoundModel& bound_model, Target target);
Findings check_ops(const ModelFile& model, const Program& program, Target target);
Findings check_precision(const ModelFile& model, const Program& program, Target target,
                         SizeLimits& limits);
Findings check_memory(const Program& program, Target target, SizeLimits& limits);
// Checks for weights that half floats cannot hold, in a layers model or in a converted graph.
Findings check_half_weights(const Graph& graph);
Findings check_half_weights(converting::GraphDraft& draft);

// Whether the back end has no kernel for an op that others have.
bool lacks_kernel(Target target, std::string_view op);

// An error at a layer or node, which is also its cause.
Finding fault_at(Code code, std::string_view name, std::string_view op, std::string_view message,
                 std::string help = {});
Finding fault_at(Code code, std::string_view name, std::string_view op, std::string_view message,
                 Suggestion suggestion);

}  // namespace trueshape::targets

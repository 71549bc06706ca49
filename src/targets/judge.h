// What a back end of TensorFlow.js would refuse, get wrong or have no room for.
#pragma once

#include "diagnose/question.h"
#include "trueshape/target.h"

namespace trueshape::targets {

using Findings = std::vector<Finding>;

// A graph is judged as it would be converted, and a Keras file as a layers model.
Findings judge(const diagnose::Question& question, Target target, bool trains);

// The parts of that, a file for each.
Findings judge_layers(const ModelFile& model, const Program& program, Target target, bool trains);
Findings judge_ops(const ModelFile& model, const Program& program, Target target);
Findings judge_precision(const ModelFile& model, const Program& program, Target target);
Findings judge_memory(const Program& program, Target target);

// Whether the back end has no kernel for an op that others have.
bool lacks_kernel(Target target, std::string_view op);

// An error at a layer or node, which is also its cause.
Finding fault_at(Code code, std::string_view name, std::string_view op, std::string_view message,
                 std::string help = {});

}  // namespace trueshape::targets

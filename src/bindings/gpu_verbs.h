// The verbs by which js/src/webgpu/ makes a prediction. The engine runs the CPU's part, and answers
// each call with the next stage for the GPU, or in the end as `predict` does.
#pragma once

#include "bindings/live_model.h"
#include "bindings/reply.h"
#include "bindings/request.h"

namespace trueshape::bindings {

// Takes what `predict` does, the device's `limits`, and the plans that the caller has `known` of.
Reply begin_on_gpu(LiveModel& live, const Request& call);
// Takes the same, but its `inputs` are what the last stage downloaded.
Reply resume_on_gpu(LiveModel& live, const Request& call);
// Where each step of the plan for these inputs runs. Without `limits`, there is no GPU.
Reply list_steps(LiveModel& live, const Request& call);
// The `outputs` that a prediction will have, if they are certain.
Reply foresee_outputs(LiveModel& live, const Request& call);

}  // namespace trueshape::bindings

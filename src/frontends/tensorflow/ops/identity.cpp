// Ops that hold a tensor, pass tensors on, or only check them.
#include "core/ops/control/assertion.h"
#include "core/ops/core.h"
#include "frontends/tensorflow/ops/families.h"

namespace trueshape::tensorflow {
namespace {

Value constant(const OpCall& call) {
  if (!call.has("value")) fail(Code::kWeightMissing, "the model's files hold no value for it");
  return ops::constant(call.graph(), call.attribute("value").tensor());
}

Value check_numerics(const OpCall& call) {
  call.graph().add(ops::AssertFinite(call.text("message", "")), {call[0]});
  return call[0];
}

}  // namespace

void add_identity_ops(OpTable& table) {
  table.add("Const HostConst", constant);
  table.add("Identity Snapshot DeepCopy GuaranteeConst PlaceholderWithDefault Print",
            [](const OpCall& call) { return call[0]; });
  table.add("IdentityN", [](const OpCall& call) { return call.inputs(); });
  table.add("StopGradient PreventGradient",
            [](const OpCall& call) { return ops::stop_gradient(call[0]); });
  table.add("NoOp PrintV2 ControlTrigger", [](const OpCall&) { return Values(); });
  table.add("CheckNumerics CheckNumericsV2", check_numerics);
}

}  // namespace trueshape::tensorflow

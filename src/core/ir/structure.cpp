#include "core/ir/structure.h"

namespace trueshape {

void Opaque::evaluate(Evaluation&) const {
  fail(Code::kUnsupportedOp, "this needs a value whose rank is not known");
}

void Require::evaluate(Evaluation& call) const {
  if (condition.holds(call.environment().sizes)) return;
  throw Error(complain(call.resolve(condition.left), call.resolve(condition.right)));
}

Finding Require::complain(const Dim& left, const Dim& right) const {
  return {.code = code, .message = fmt::format(fmt::runtime(complaint), left, right)};
}

}  // namespace trueshape

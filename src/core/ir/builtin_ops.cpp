#include "core/ir/builtin_ops.h"

namespace trueshape {

void Opaque::evaluate(Evaluation&) const {
  fail(Code::kUnsupportedOp, "this needs a value whose rank is not known");
}

void Require::evaluate(Evaluation& call) const {
  if (condition.holds(call.environment().sizes)) return;
  throw Error(make_finding(call.resolve(condition.left), call.resolve(condition.right)));
}

Finding Require::make_finding(const Dim& left, const Dim& right) const {
  const auto fact = [](const char* name, const Dim& size) {
    return size.is_constant() ? NamedValue{name, size.value()} : NamedValue{name, to_string(size)};
  };
  return {.code = code,
          .message = fmt::format(fmt::runtime(message_format), left, right),
          .arguments = {fact("size", left), fact("other_size", right)}};
}

}  // namespace trueshape

#include "engine/passes/tuned/tuned_op.h"

#include "core/base/integers.h"
#include "core/ir/graph.h"

namespace trueshape::passes {

void TunedOp::evaluate(Evaluation& call) const {
  if (call.output().size() > 0) run(call, *call.environment().workspace);
}

Value add_tuned(TunedOp op, Values inputs, Value replaced) {
  op.type = replaced.type();
  return replaced.graph().add(std::move(op), std::move(inputs)).output();
}

int64_t extents_between(const Tensor& tensor, int begin, int end) {
  return element_count(std::span(tensor.extents()).subspan(begin, end - begin));
}

cpu::Window slide_over(const ops::Windows& windows, std::span<const int64_t> extents) {
  cpu::Window result = {.batch = extents[0]};
  cpu::Axis* const axes[] = {&result.depth, &result.height, &result.width};
  for (size_t i = 0; i < windows.size(); ++i) {
    const ops::Window& window = windows[i];
    const int64_t input = extents[i + 1];
    const int64_t starts =
        window.same ? input : input + window.pad_before + window.pad_after - window.reach() + 1;
    *axes[3 - windows.size() + i] = {input,           ceil_div(starts, window.stride),
                                     window.size,     window.stride,
                                     window.dilation, window.padding_before(input)};
  }
  return result;
}

}  // namespace trueshape::passes

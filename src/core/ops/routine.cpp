#include "core/ops/routine.h"

#include "core/base/elements.h"
#include "core/ir/demands.h"

namespace trueshape::ops {

void Routine::evaluate(Evaluation& call) const {
  Tensors inputs;
  for (int i = 0; i < call.input_count(); ++i) inputs.push_back(call.input(i));
  Tensors outputs = body(inputs);
  for (int i = 0; i < call.output_count(); ++i) call.output(i) = std::move(outputs[i]);
}

Values routine(std::string_view name, Values inputs, Types types, Routine::Body body) {
  Graph& graph = inputs[0].graph();
  return graph.add(Routine(name, std::move(types), std::move(body)), std::move(inputs)).outputs();
}

Value routine(std::string_view name, Values inputs, DType dtype, Shape shape,
              std::function<Tensor(const Tensors&)> body) {
  return routine(name, std::move(inputs), {{dtype, std::move(shape)}},
                 [body = std::move(body)](const Tensors& in) { return Tensors{body(in)}; })[0];
}

Tensor vector_of(const Indices& values, DType dtype) {
  return make_integers(dtype, {std::ssize(values)}, values);
}

Tensor vector_of(std::vector<std::string> values) {
  const int64_t count = std::ssize(values);
  return make_strings({count}, std::move(values));
}

void require_type(Value x, DType dtype, std::string_view role) {
  if (x.dtype() != dtype) fail(Code::kInvalidOp, "{} must be {}, not {}", role, dtype, x.dtype());
}

void require_indices(Value x, int rank, std::string_view role) {
  if (x.dtype() != DType::kInt32) require_type(x, DType::kInt64, role);
  require_rank(x, rank, role);
}

}  // namespace trueshape::ops

// Loops. A Scan becomes a While that counts its steps, and fills a TensorList for each stack.
#include "convert/emit/blocks.h"
#include "core/ops/control/control.h"
#include "core/ops/control/scan.h"

namespace trueshape::converting {
namespace {

// The positions of the loop's variables: the steps done, the total steps, then the states and the
// lists. For TensorFlow, a counter and a limit come first, as in its own loops. Its gradient reads
// those two and tf2onnx takes them over, so nothing else may use them.
struct Places {
  explicit Places(const Emitter& out) : done(out.is_for_tfjs() ? 0 : 2) {}

  size_t done;
  size_t steps = done + 1;
  size_t first_state = done + 2;
};

// `shapes` has those of the variables that the loop changes.
TensorRef add_while(Emitter& out, const TensorRefs& variables,
                    std::vector<protobuf::DeclaredShape> shapes, Function& condition,
                    Function& body) {
  while (shapes.size() < variables.size()) shapes.push_back(variables[shapes.size()].shape);
  if (!out.is_for_tfjs()) body.argument_shapes = condition.argument_shapes = shapes;
  return out.add_untyped("While", variables,
                         {{"T", types_of(variables)},
                          {"output_shapes", shapes_attribute(shapes)},
                          {"cond", function_attribute(condition.name)},
                          {"body", function_attribute(body.name)}},
                         DType::kInt32);
}

// Returns the outer tensors that the body reads, which become extra loop variables.
TensorRefs emit_body(Emitter& out, Node& node, const ops::Scan& op, const TensorRefs& first,
                     Function& body) {
  const Block& block = node.blocks[0];
  TensorRefs next = out.begin_body(body, first);
  const Places at(out);
  const TensorRef done = next[at.done];
  next[at.done] = out.add("AddV2", {done, out.size(1)});
  if (at.done > 0) next[0] = out.add("AddV2", {next[0], out.size(1)});
  const TensorRef place = op.is_reversed ? out.add("Sub", {next[at.steps], next[at.done]}) : done;
  for (size_t i = 0; i < block.parameters.size(); ++i) {
    const TensorRef given = i < op.state_count
                                ? next[at.first_state + i]
                                : gathered(out, out.tensor_ref(node.inputs[i]), place);
    out.bind(block.parameters[i], given.tensor);
  }
  out.emit(block);
  for (size_t i = 0; i < block.results.size(); ++i) {
    const TensorRef result = out.tensor_ref(block.results[i]);
    TensorRef& variable = next[at.first_state + i];
    variable = i < op.state_count
                   ? out.local(result)
                   : out.add_untyped("TensorListSetItem", {variable, done, result},
                                     {{"element_dtype", result.dtype}}, DType::kList);
  }
  for (size_t i = 0; i < body.arguments.size(); ++i) {
    const Function::Port& argument = body.arguments[i];
    out.draft().add_result(body,
                           {i < next.size() ? next[i].tensor : argument.tensor, argument.type});
  }
  return out.end_body();
}

void emit_condition(Emitter& out, const TensorRefs& variables, Function& condition) {
  const Places at(out);
  const TensorRefs now = out.begin_body(condition, variables);
  const TensorRef goes_on = out.add("Less", {now[at.done], now[at.steps]}, {}, DType::kBool);
  out.draft().add_result(condition, {goes_on.tensor, type_number(DType::kBool)});
  out.end_body();
}

TensorRefs scan(Emitter& out, Node& node, const ops::Scan& op) {
  const Values& results = node.blocks[0].results;
  const TensorRef steps = out.size(op.steps);
  const Places at(out);
  TensorRefs variables = {out.size(0), steps};
  if (at.done > 0) variables.insert(variables.begin(), {out.size(0), out.size(-1)});
  std::vector<protobuf::DeclaredShape> shapes(variables.size(), Extents());
  for (size_t i = 0; i < results.size(); ++i) {
    const Extents sizes = declared_sizes(results[i].shape());
    shapes.emplace_back(i < op.state_count ? sizes : Extents());
    if (i < op.state_count) {
      variables.push_back(out.tensor_ref(node.inputs[i]));
      continue;
    }
    variables.push_back(out.add_untyped(
        "TensorListReserve", {out.integers(sizes), steps},
        {{"element_dtype", results[i].dtype()}, {"shape_type", DType::kInt32}}, DType::kList));
  }

  Function& body = add_function(out.draft(), "while_body");
  std::ranges::move(emit_body(out, node, op, variables, body), std::back_inserter(variables));
  Function& condition = add_function(out.draft(), "while_cond");
  emit_condition(out, variables, condition);
  const TensorRef loop = add_while(out, variables, std::move(shapes), condition, body);

  TensorRefs outputs;
  for (size_t i = 0; i < results.size(); ++i) {
    const DType dtype = results[i].dtype();
    const size_t port = at.first_state + i;
    TensorRef& result =
        outputs.emplace_back(loop.output(static_cast<int>(port), variables[port].dtype));
    if (i < op.state_count) continue;
    result = out.add_untyped("TensorListStack", {result, out.sizes(results[i].shape())},
                             {{"element_dtype", dtype},
                              {"num_elements", op.steps.is_constant() ? op.steps.value() : -1}},
                             dtype);
    // Items are stored in loop order and reversed here, since tf2onnx ignores their indices.
    if (op.is_reversed) result = out.add("ReverseV2", {result, out.integers({0})});
  }
  return outputs;
}

// Emits a block of a While, whose variables are the last of `variables`. With `counts`, it first
// gives the counter and the limit that come before those.
Body emit_while_block(Emitter& out, Node& node, size_t index, const TensorRefs& variables,
                      bool counts) {
  Function& function = add_function(out.draft(), index == 0 ? "while_cond" : "while_body");
  const TensorRefs now = out.begin_body(function, variables);
  const size_t first = now.size() - node.inputs.size();
  for (size_t i = first; i < now.size(); ++i)
    out.bind(node.blocks[0].parameters[i - first], now[i].tensor);
  TensorRefs results;
  if (counts) results = {out.add("AddV2", {now[0], out.size(1)}), now[1]};
  out.emit(node.blocks[index]);
  for (const Value result : node.blocks[index].results) results.push_back(out.tensor_ref(result));
  for (const TensorRef& result : results)
    out.draft().add_result(function, {out.local(result).tensor, type_number(result.dtype)});
  return {function, out.end_body()};
}

TensorRefs emit_while(Emitter& out, Node& node, const ops::While&) {
  TensorRefs variables;
  if (!out.is_for_tfjs()) variables = {out.size(0), out.size(-1)};
  const int first = static_cast<int>(variables.size());
  std::vector<protobuf::DeclaredShape> shapes(first, Extents());
  for (int i = 0; i < node.output_count(); ++i) {
    variables.push_back(out.tensor_ref(node.inputs[i]));
    shapes.push_back(declared_shape(node.blocks[0].parameters[i]));
  }
  const Body condition = emit_while_block(out, node, 0, variables, false);
  const Body body = emit_while_block(out, node, 1, variables, first > 0);
  for (const TensorRef& outer : share_captured(out.draft(), condition, body)) {
    out.draft().add_result(body.function, body.function.arguments[variables.size()]);
    variables.push_back(outer);
  }
  const TensorRef loop =
      add_while(out, variables, std::move(shapes), condition.function, body.function);
  TensorRefs outputs;
  outputs.reserve(node.inputs.size());
  for (int i = 0; i < node.output_count(); ++i)
    outputs.push_back(loop.output(first + i, node.output(i).dtype()));
  return outputs;
}

}  // namespace

void add_loop_rules(Rules& rules) {
  rules.add(emit_while);
  rules.add(scan);
}

}  // namespace trueshape::converting

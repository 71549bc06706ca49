// A Scan becomes a While that counts its steps, and fills a TensorList for each stack.
#include "ops/scan.h"
#include "rewrite/emit/emitter.h"

namespace trueshape::rewriting {
namespace {

// The loop's variables are the count of steps done, the count wanted, the states and the lists.
constexpr size_t kFirstState = 2;

Function& add_function(Draft& draft, std::string_view name) {
  return draft.functions.emplace_back(Function{draft.claim(name)});
}

// Returns what the body reads from outside, which it hands on as further variables.
Wires emit_body(Emitter& out, Node& node, const ops::Scan& op, const Wires& first, Function& body) {
  const Block& block = node.blocks[0];
  Wires next = out.begin_body(body, first);
  const Wire done = next[0];
  next[0] = out.add("AddV2", {done, out.size(1)});
  const Wire place = op.is_reversed ? out.add("Sub", {next[1], next[0]}) : done;
  for (size_t i = 0; i < block.parameters.size(); ++i) {
    const Wire given =
        i < op.state_count ? next[kFirstState + i] : gathered(out, out.wire(node.inputs[i]), place);
    out.bind(block.parameters[i], given.tensor);
  }
  out.emit(block);
  for (size_t i = 0; i < block.results.size(); ++i) {
    const Wire result = out.wire(block.results[i]);
    Wire& variable = next[kFirstState + i];
    variable = i < op.state_count
                   ? out.local(result)
                   : out.add_untyped("TensorListSetItem", {variable, place, result},
                                     {{"element_dtype", result.dtype}}, DType::kList);
  }
  for (size_t i = 0; i < body.arguments.size(); ++i) {
    const Function::Port& argument = body.arguments[i];
    out.draft().add_result(body,
                           {i < next.size() ? next[i].tensor : argument.tensor, argument.type});
  }
  return out.end_body();
}

void emit_condition(Emitter& out, const Wires& variables, Function& condition) {
  const Wires now = out.begin_body(condition, variables);
  const Wire goes_on = out.add("Less", {now[0], now[1]}, {}, DType::kBool);
  out.draft().add_result(condition, {goes_on.tensor, type_number(DType::kBool)});
  out.end_body();
}

Wires scan(Emitter& out, Node& node, const ops::Scan& op) {
  const Values& results = node.blocks[0].results;
  const Wire steps = out.size(op.steps);
  Wires variables = {out.size(0), steps};
  Wires item_shapes(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    if (i < op.state_count) {
      variables.push_back(out.wire(node.inputs[i]));
      continue;
    }
    item_shapes[i] = out.sizes(results[i].shape());
    variables.push_back(out.add_untyped(
        "TensorListReserve", {item_shapes[i], steps},
        {{"element_dtype", results[i].dtype()}, {"shape_type", DType::kInt32}}, DType::kList));
  }

  Function& body = add_function(out.draft(), "while_body");
  std::ranges::move(emit_body(out, node, op, variables, body), std::back_inserter(variables));
  Function& condition = add_function(out.draft(), "while_cond");
  emit_condition(out, variables, condition);

  std::vector<int64_t> types;
  for (const Wire& variable : variables) types.push_back(type_number(variable.dtype));
  const Wire loop = out.add_untyped("While", variables,
                                    {{"T", types_attribute(types)},
                                     {"cond", function_attribute(condition.name)},
                                     {"body", function_attribute(body.name)}},
                                    DType::kInt32);

  Wires outputs;
  for (size_t i = 0; i < results.size(); ++i) {
    const DType dtype = results[i].dtype();
    const Wire last =
        loop.output(static_cast<int>(kFirstState + i), variables[kFirstState + i].dtype);
    outputs.push_back(
        i < op.state_count
            ? last
            : out.add_untyped("TensorListStack", {last, item_shapes[i]},
                              {{"element_dtype", dtype},
                               {"num_elements", op.steps.is_constant() ? op.steps.value() : -1}},
                              dtype));
  }
  return outputs;
}

}  // namespace

void add_loop_rules(Rules& rules) { rules.add(scan); }

}  // namespace trueshape::rewriting

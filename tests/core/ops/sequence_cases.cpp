// Rows of the op table for einsum and for loops.

#include "core/base/elements.h"
#include "core/ops/control/list.h"
#include "core/ops/control/scan.h"
#include "core/ops/core.h"
#include "core/ops/math/einsum.h"
#include "core/ops/nn/conv.h"
#include "core/ops/op_case.h"

namespace trueshape {
namespace {

using ops::Scanned;

OperandRecipe counting(Extents extents) {
  Tensor tensor(DType::kFloat32, std::move(extents));
  for (int64_t i = 0; i < tensor.size(); ++i) store(tensor, i, i + 1);
  return given(tensor);
}

OpCase einsum_case(const std::string& name, const char* equation,
                   std::vector<OperandRecipe> operands, Extents shape, std::vector<double> values) {
  return {"Einsum" + name, std::move(operands),
          [=](Inputs in) { return ops::einsum(equation, {in.begin(), in.end()}); },
          std::move(shape), std::move(values)};
}

const OpCases kEinsum({
    einsum_case("Trace", "ii", {counting({3, 3})}, {}, {15}),
    einsum_case("Diagonal", "iji->ji", {counting({2, 2, 2})}, {2, 2}, {1, 6, 3, 8}),
    einsum_case("OntoDiagonal", "i->ii", {counting({2})}, {2, 2}, {1, 0, 0, 2}),
    einsum_case("ImplicitResult", "kj,ik", {counting({2, 2}), counting({1, 2})}, {1, 2}, {7, 10}),
    einsum_case("Outer", "i,j->ji", {counting({2}), counting({3})}, {3, 2}, {1, 2, 2, 4, 3, 6}),
    einsum_case("SummedAlone", "ij,k->k", {counting({2, 2}), counting({2})}, {2}, {10, 20}),
    einsum_case("Ellipsis", "...i, ...i -> ...", {counting({2, 1, 2}), counting({3, 2})}, {2, 3},
                {5, 11, 17, 11, 25, 39}),
    einsum_case("Chain", "ab,bc,c->a", {counting({2, 2}), counting({2, 2}), counting({2})}, {2},
                {27, 59}),
    einsum_case("Heads", "bqhd,bkhd->bhqk", {counting({1, 2, 2, 1}), counting({1, 2, 2, 1})},
                {1, 2, 2, 2}, {1, 3, 3, 9, 4, 8, 8, 16}),
    einsum_case("Weights", "cde,abc->abde", {weights({4, 2, 3}), floats({2, 5, 4})}, {2, 5, 2, 3},
                {}),
});

Value running_sum(Value x, bool is_reversed) {
  const Scanned first = {{ops::full(x.graph(), x.dtype(), {x.dim(1)}, 0)}, {x}};
  return ops::scan(x.dim(0), first, is_reversed,
                   [](const Scanned& now) {
                     const Value total = now.states[0] + now.sequences[0];
                     return Scanned{{total}, {total}};
                   })
      .sequences[0];
}

// (sequence, first state, kernel, bias). The kernel is used twice, and the states swap places.
Value recurrence(Inputs in) {
  const Scanned last =
      ops::scan(in[0].dim(0), {{in[1], in[1]}, {in[0]}}, true, [&](const Scanned& now) {
        const Value inner = ops::tanh(ops::matmul(now.states[0], in[2]) + in[3]);
        const Value output = ops::matmul(inner * now.sequences[0], in[2]);
        return Scanned{{now.states[1], ops::sigmoid(output)}, {output}};
      });
  return last.sequences[0] + last.states[0];
}

Value convolutional_recurrence(Inputs in) {
  return ops::scan(in[0].dim(0), {{ops::take(in[0], 0, 0)}, {in[0]}}, false,
                   [&](const Scanned& now) {
                     const Value input_projection =
                         ops::conv(now.states[0], in[1], {{.same = true}});
                     return Scanned{{ops::tanh(input_projection + now.sequences[0])}, {}};
                   })
      .states[0];
}

Value nested_scans(Inputs in) {
  return ops::scan(in[0].dim(0), {{in[1]}, {in[0]}}, false,
                   [&](const Scanned& outer) {
                     const Value rows = outer.sequences[0];
                     return ops::scan(
                         rows.dim(0), {outer.states, {rows}}, true, [&](const Scanned& inner) {
                           return Scanned{{ops::tanh(inner.states[0] * in[1] + inner.sequences[0])},
                                          {}};
                         });
                   })
      .states[0];
}

// The variables are a counter and `first`.
Values repeat(Value times, Values first, FunctionRef<Values(Value, const Values&)> body) {
  first.insert(first.begin(), ops::zeros_like(times));
  const Values last = ops::while_loop(
      first, [&](const Values& now) { return ops::less(now[0], times); },
      [&](const Values& now) {
        Values next = body(now[0], {now.begin() + 1, now.end()});
        next.insert(next.begin(), now[0] + 1);
        return next;
      });
  return {last.begin() + 1, last.end()};
}

Value steps_of(Value x) { return ops::size_scalar(x.graph(), x.dim(0)); }

// As TensorFlow writes a recurrent layer: it gathers steps, and fills a list.
Value recurrence_with_lists(Inputs in) {
  ops::List outputs = ops::new_list(in[0].graph(), in[0].dtype(), in[0].dim(0), {});
  const Values last =
      repeat(steps_of(in[0]), {in[1], outputs.handle}, [&](Value i, const Values& now) {
        const Value state = ops::tanh(ops::matmul(now[0], in[2]) + ops::gather(in[0], i));
        outputs.handle = now[1];
        outputs = ops::set_item(outputs, i, state);
        return Values{state, outputs.handle};
      });
  outputs.handle = last[1];
  return ops::stack_items(outputs);
}

// (x, times). The number of steps, the place of a slice and a branch all depend on data.
Value data_driven_loop(Inputs in) {
  return repeat(in[1], {ops::take(in[0], 0, 0)}, [&](Value i, const Values& now) {
    const Value row = ops::take(in[0], 0, ops::read_sizes(i)[0]);
    return ops::if_else(
        ops::equal(i, 1), [&] { return Values{now[0] * row}; },
        [&] { return Values{ops::tanh(now[0] + row)}; });
  })[0];
}

// (x, times). The inner loop is longer each time, and all of it lies in a branch.
Value nested_loops(Inputs in) {
  const auto inner = [&](Value, const Values& now) {
    return Values{ops::tanh(now[0] * in[0] + 1)};
  };
  const auto outer = [&](Value i, const Values& now) { return repeat(i, now, inner); };
  return ops::if_else(
      ops::greater(in[1], 0), [&] { return repeat(in[1], {in[0]}, outer); },
      [&] { return Values{in[0]}; })[0];
}

// Items are overwritten, read twice, scattered and cut off.
Value list_surgery(Inputs in) {
  Graph& graph = in[0].graph();
  const auto indices = [&](const std::vector<int64_t>& values) {
    return ops::constant(graph, make_integers(DType::kInt32, {std::ssize(values)}, values));
  };
  ops::List list = ops::set_item(ops::unstack_list(in[0]), indices({1}), in[1]);
  const Value item = ops::get_item(list, indices({0}));
  list = ops::scatter_items(list, indices({2, 2}), ops::gather_items(list, indices({0, 1})));
  list = ops::gather_items(ops::resize_list(list, 3), indices({2, 1, 0, 2}));
  return ops::concat({ops::concat_items(list)[0], ops::square(item)}, 0);
}

Value second_run(Inputs in) {
  const Value index = ops::scalar(in[0].graph(), DType::kInt32, 1);
  return ops::get_item(ops::split_list(in[0], in[1]), index);
}

// The gradients of neighbouring slices are joined, and those of the others added.
Value gates(Inputs in) {
  const Values z = ops::split_evenly(in[0], -1, 5);
  return ops::sigmoid(z[0]) * z[1] + z[2] * ops::tanh(z[4]) + ops::narrow(in[0], -1, 1, 2);
}

const OperandRecipe kThree = given(make_integers(DType::kInt32, {}, {3}));

const OpCases kLoops({
    {"Scan",
     {counting({3, 2})},
     [](Inputs in) { return running_sum(in[0], false); },
     {3, 2},
     {1, 2, 4, 6, 9, 12}},
    {"ScanReversed",
     {counting({3, 2})},
     [](Inputs in) { return running_sum(in[0], true); },
     {3, 2},
     {9, 12, 8, 10, 5, 6}},
    {"ScanOfNothing", {floats({0, 2})}, [](Inputs in) { return running_sum(in[0], true); }, {0, 2}},
    {"ScanRecurrence",
     {floats({4, 2, 3}), weights({2, 3}), weights({3, 3}), weights({3})},
     recurrence,
     {4, 2, 3}},
    {"ScanConvolution",
     {floats({3, 2, 4, 2}), weights({3, 2, 2})},
     convolutional_recurrence,
     {2, 4, 2}},
    {"ScanNested", {floats({3, 2, 4}), floats({4}, -1, 1)}, nested_scans, {4}},
    {"WhileWithLists",
     {floats({4, 2, 3}), weights({2, 3}), weights({3, 3})},
     recurrence_with_lists,
     {4, 2, 3}},
    {"WhileDrivenByData", {floats({4, 3}, -1, 1), kThree}, data_driven_loop, {3}},
    {"WhileNested", {floats({3}, -1, 1), kThree}, nested_loops, {3}},
    {"ListSurgery", {floats({4, 2}), floats({2})}, list_surgery, {10}},
    {"ListOfRuns",
     {counting({4, 1}), given(make_integers(DType::kInt64, {3}, {1, 2, 1}))},
     second_run,
     {2, 1},
     {2, 3}},
    {"SlicesAsGates", {floats({3, 10})}, gates, {3, 2}},
});

}  // namespace
}  // namespace trueshape

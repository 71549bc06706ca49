#include "engine/runtime/frame.h"

#include "core/base/elements.h"
#include "core/ops/control/control.h"
#include "core/ops/control/state.h"
#include "core/ops/core.h"
#include "engine/passes/compile.h"
#include "support/findings.h"
#include "support/graphs.h"

namespace trueshape::ops {
namespace {

using testing::ElementsAre;

std::vector<Tensor> numbers(const std::vector<double>& values) {
  return {make_floats(DType::kFloat32, {std::ssize(values)}, values)};
}

std::vector<double> run(const std::vector<double>& x, const Build& build) {
  return load_all<double>(run_tuned(make_program(numbers(x), build), numbers(x))[0]);
}

// Runs `body` `count` times on `variables`.
Values repeat(int count, Values variables, const std::function<Values(Values)>& body) {
  variables.push_back(scalar(variables[0].graph(), DType::kInt32, 0));
  Values last = while_loop(
      variables, [&](const Values& v) { return less(v.back(), count); },
      [&](const Values& v) {
        Values next = body({v.begin(), v.end() - 1});
        next.push_back(v.back() + 1);
        return next;
      });
  last.pop_back();
  return last;
}

TEST(Frame, LoopVariablesChangeAllAtOnce) {
  const auto fibonacci = [](Inputs in) {
    return repeat(10, {in[0] * 0, in[0] * 1}, [](Values v) { return Values{v[1], v[0] + v[1]}; });
  };
  EXPECT_THAT(run({1, 2}, fibonacci), ElementsAre(55, 110));
}

TEST(Frame, NestedLoopsGrowATensorAndSeeOuterValues) {
  const auto grow = [](Inputs in) {
    const Value step = reshape(in[0] * 10, {1, 1});
    return repeat(2, {in[0]}, [&](Values outer) {
      return repeat(2, std::move(outer), [&](Values v) -> Values {
        return {concat({v[0], reshape(take(v[0], 0, -1) + step, {1})}, 0)};
      });
    });
  };
  EXPECT_THAT(run({1}, grow), ElementsAre(1, 11, 21, 31, 41));
}

TEST(Frame, AFaultInABranchMattersOnlyIfItIsTaken) {
  const auto build = [](Inputs in) {
    Graph& graph = in[0].graph();
    const auto broken = [&] {
      return graph.expand({"broken", "Reshape"}, [&] { return Values{reshape(in[0], {5})}; })
          .value_or(Values());
    };
    return if_else(less(take(in[0], 0, 0), 0), broken, [&] { return Values{in[0] * 2}; });
  };
  EXPECT_EQ(make_program(numbers({1, 2}), build).graph().faults().at(0).finding.severity,
            Severity::kWarning);
  EXPECT_THAT(run({1, 2}, build), ElementsAre(2, 4));
  EXPECT_THAT([&] { run({-1, 2}, build); }, fails_with(Code::kShapeMismatch, "`broken`"));
}

TEST(Frame, VariablesOutliveARunAndEarlierReadsDoNotChange) {
  const auto accumulate = [](Inputs in) {
    Graph& graph = in[0].graph();
    const VariableId total = graph.add_variable(
        {.key = "total", .initial = StoredTensor(numbers({1})[0]), .changes = true});
    const Value before = read_variable(graph, total);
    write_variable(total, before + in[0]);
    return Values{concat({before, read_variable(graph, total)}, 0)};
  };
  ThreadPool threads(1);
  State state;
  const Plan plan = compile(make_program(numbers({10}), accumulate), threads);
  Frame frame(plan, state, threads);
  const Tensor first = frame.run(numbers({10}))[0];
  EXPECT_THAT(frame.run(numbers({100}))[0].values<float>(), ElementsAre(11, 111));
  EXPECT_THAT(first.values<float>(), ElementsAre(1, 11));
}

TEST(Frame, TheArenaIsReused) {
  const auto chain = [](Inputs in) {
    Value x = in[0];
    for (int i = 0; i < 20; ++i) x = reverse(x, 0);
    return Values{x};
  };
  EXPECT_EQ(compile_reference(make_program(numbers(std::vector<double>(1024)), chain)).arena_bytes,
            2 * 4096);
}

}  // namespace
}  // namespace trueshape::ops

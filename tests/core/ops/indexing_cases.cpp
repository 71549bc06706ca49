// Rows for the ops that move elements by indices or run along an axis.

#include "core/base/elements.h"
#include "core/ops/array/coordinates.h"
#include "core/ops/array/scatter.h"
#include "core/ops/array/sort.h"
#include "core/ops/core.h"
#include "core/ops/math/cumulative.h"
#include "core/ops/math/segment.h"
#include "core/ops/op_case.h"

namespace trueshape::ops {
namespace {

OperandRecipe reals(const std::vector<double>& values) {
  return given(make_floats(DType::kFloat32, {std::ssize(values)}, values));
}

OperandRecipe ids(Extents extents, const std::vector<int64_t>& values) {
  return given(make_integers(DType::kInt32, std::move(extents), values));
}

OpCase scatter_case(const std::string& name, Scatter::Function function,
                    std::vector<double> values) {
  return {"ScatterBy" + name,
          {reals({1, 2, 3}), ids({2}, {2, 0}), reals({5, -4})},
          [=](Inputs in) { return scatter(function, in[0], in[1], in[2]); },
          {3},
          std::move(values)};
}

OpCase running_case(const std::string& name, Cumulative::Function function, Cumulative::Order order,
                    std::vector<double> values) {
  return {"Running" + name,
          {reals({2, 3, -4})},
          [=](Inputs in) { return cumulative(function, in[0], 0, order); },
          {3},
          std::move(values)};
}

OpCase segment_case(const std::string& name, Reduce::Function function,
                    std::vector<double> values) {
  return {"BySegment" + name,
          {reals({2, 3, -4, 5}), ids({4}, {1, 0, 1, -1})},
          [=](Inputs in) { return segment(function, in[0], in[1], 2); },
          {2},
          std::move(values)};
}

const OpCases kIndexing({
    scatter_case("Replacing", Scatter::Function::kReplace, {-4, 2, 5}),
    scatter_case("Adding", Scatter::Function::kAdd, {-3, 2, 8}),
    scatter_case("Minimum", Scatter::Function::kMin, {-4, 2, 3}),
    scatter_case("Maximum", Scatter::Function::kMax, {1, 2, 5}),
    running_case("Sum", Cumulative::Function::kSum, {}, {2, 5, 1}),
    running_case("SumOfLater", Cumulative::Function::kSum, {true, true}, {-1, -4, 0}),
    running_case("Product", Cumulative::Function::kProduct, {}, {2, 6, -24}),
    running_case("ProductOfEarlier", Cumulative::Function::kProduct, {true, false}, {1, 2, 6}),
    segment_case("Sum", Reduce::Function::kSum, {3, -2}),
    segment_case("Product", Reduce::Function::kProduct, {3, -8}),
    segment_case("Min", Reduce::Function::kMin, {3, -4}),
    segment_case("Max", Reduce::Function::kMax, {3, 2}),
    {"LargestTwo",
     {reals({2, 3, -4, 5})},
     [](Inputs in) { return top_k(in[0], 2).values; },
     {2},
     {5, 3}},
    {"GatherByCoordinates",
     {weights({3, 4, 2}), ids({3, 2}, {2, 1, 0, 3, 2, 1})},
     [](Inputs in) { return gather_nd(in[0], in[1]); },
     {3, 2}},
    {"GatherRows",
     {weights({7, 19}), integers({3, 5}, 0, 7)},
     [](Inputs in) { return gather(in[0], in[1]); },
     {3, 5, 19}},
    {"GatherFromMiddleAxis",
     {floats({2, 5, 3}), integers({4}, 0, 5)},
     [](Inputs in) { return gather(in[0], in[1], 1); },
     {2, 4, 3}},
});

}  // namespace
}  // namespace trueshape::ops

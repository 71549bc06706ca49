// Rows for the elementwise, movement, reduction and window ops.

#include <cmath>

#include "core/base/elements.h"
#include "core/ops/core.h"
#include "core/ops/image/resize.h"
#include "core/ops/math/activation.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/pool.h"
#include "core/ops/op_case.h"

namespace trueshape::ops {
namespace {

// 0, 1, 2, ...
OperandRecipe counting(Extents extents) {
  Tensor tensor(DType::kFloat32, std::move(extents));
  for (int64_t i = 0; i < tensor.size(); ++i) store(tensor, i, i);
  return given(tensor);
}

OperandRecipe ints(const std::vector<int64_t>& values) {
  return given(make_integers(DType::kInt32, {std::ssize(values)}, values));
}

std::vector<OpCase> function_cases() {
  std::vector<OpCase> cases;
  for (int i = 0; i <= static_cast<int>(Unary::Function::kElu); ++i) {
    const Unary op(static_cast<Unary::Function>(i));
    const bool is_acosh = op.function == Unary::Function::kAcosh;
    const bool has_kink =
        op.function <= Unary::Function::kRound || op.function >= Unary::Function::kRelu;
    const OperandRecipe x = op.function == Unary::Function::kNot ? integers({3, 37}, -9, 9)
                            : is_acosh                           ? floats({3, 37}, 1.5, 4)
                            : has_kink                           ? floats({3, 37}, -8, 8)
                                                                 : floats({3, 37}, 0.1, 0.9);
    cases.push_back({std::string(op.name()),
                     {x},
                     [=](Inputs in) { return unary(op.function, in[0]); },
                     {3, 37}});
  }
  for (int i = 0; i <= static_cast<int>(Binary::Function::kXor); ++i) {
    const Binary op(static_cast<Binary::Function>(i));
    const bool is_bitwise = op.function >= Binary::Function::kAnd;
    const double low = op.function == Binary::Function::kPow ? 0.5 : -3;
    cases.push_back({std::string(op.name()),
                     {is_bitwise ? integers({2, 1, 19}, 0, 99) : floats({2, 1, 19}, low, 3),
                      is_bitwise ? integers({3, 1}, 0, 99) : floats({3, 1}, 0.5, 2)},
                     [=](Inputs in) { return binary(op.function, in[0], in[1]); },
                     {2, 3, 19}});
  }
  for (int i = 0; i <= static_cast<int>(Reduce::Function::kMax); ++i) {
    const Reduce op(static_cast<Reduce::Function>(i), {});
    cases.push_back({std::string(op.name()),
                     {floats({2, 3, 4, 19})},
                     [=](Inputs in) { return reduce(op.function, in[0], {1, -2}); },
                     {2, 19}});
  }
  return cases;
}

const OpCases kFunctions(function_cases());

const OpCases kElementwise({
    {"IntegerFloorDiv",
     {ints({7, -7, 7, -7}), ints({2, 2, -2, -2})},
     [](Inputs in) { return binary(Binary::Function::kFloorDiv, in[0], in[1]); },
     {4},
     {3, -4, -4, 3}},
    {"IntegerFloorMod",
     {ints({7, -7, 7, -7}), ints({2, 2, -2, -2})},
     [](Inputs in) { return binary(Binary::Function::kFloorMod, in[0], in[1]); },
     {4},
     {1, 1, -1, -1}},
    {"MaxKeepsNaN",
     {given(make_floats(DType::kFloat32, {3}, {NAN, -1, 2}))},
     [](Inputs in) { return maximum(in[0], 0); },
     {3},
     {NAN, 0, 2}},
    {"SelectByComparison",
     {floats({4, 9}), floats({9})},
     [](Inputs in) { return select(less(in[0], in[1]), in[0] * 2, in[1]); },
     {4, 9}},
    {"CastTruncates",
     {given(make_floats(DType::kFloat32, {2}, {-1.7, 2.7}))},
     [](Inputs in) { return cast(in[0], DType::kInt32); },
     {2},
     {-1, 2}},
    {"Activations",
     {floats({5, 21}, -6, 6)},
     [](Inputs in) {
       return selu(in[0]) + swish(in[0]) + gelu(in[0], false) * gelu(in[0], true) + softsign(in[0]);
     },
     {5, 21}},
    {"EmptyOperands",
     {floats({0, 3}), floats({3})},
     [](Inputs in) { return relu(in[0] + in[1]); },
     {0, 3}},
});

const OpCases kMovement({
    {"ReshapeLeftOver",
     {floats({2, 3, 4, 5})},
     [](Inputs in) { return reshape(in[0], {in[0].dim(0), -1, 5}); },
     {2, 12, 5}},
    {"ReshapeByData",
     {floats({4, 6}), ints({-1, 8})},
     [](Inputs in) { return reshape(in[0], read_integers(in[1])); },
     {3, 8}},
    {"Transpose",
     {counting({2, 3})},
     [](Inputs in) { return transpose(in[0], {1, 0}); },
     {3, 2},
     {0, 3, 1, 4, 2, 5}},
    {"Tile",
     {counting({1, 2})},
     [](Inputs in) { return tile(in[0], {2, 2}); },
     {2, 4},
     {0, 1, 0, 1, 0, 1, 0, 1}},
    {"Concat",
     {counting({2, 1}), counting({2, 2})},
     [](Inputs in) { return concat({in[0], in[1]}, -1); },
     {2, 3},
     {0, 0, 1, 1, 2, 3}},
    {"SliceBackwards",
     {counting({7, 1})},
     [](Inputs in) { return slice(in[0], 0, {-2, -100, -2}); },
     {3, 1},
     {5, 3, 1}},
    {"SliceByData",
     {counting({6}), ints({-4, 5})},
     [](Inputs in) {
       const Shape ends = read_integers(in[1]);
       return slice(in[0], 0, {ends[0], ends[1]});
     },
     {3},
     {2, 3, 4}},
    {"UpdateSlice",
     {counting({5}), counting({2})},
     [](Inputs in) { return update_slice(in[0], region_of(in[0].shape(), {{2, {}, 2}}), in[1]); },
     {5},
     {0, 1, 0, 3, 1}},
    {"Pad",
     {counting({1, 2})},
     [](Inputs in) { return pad(in[0], {0, 1}, {1, 0}, scalar_like(in[0], 9)); },
     {2, 3},
     {9, 0, 1, 9, 9, 9}},
    {"MirrorPad",
     {counting({3, 1})},
     [](Inputs in) { return mirror_pad(in[0], {2, 0}, {1, 0}, false); },
     {6, 1},
     {2, 1, 0, 1, 2, 1}},
    {"GatherInBatches",
     {counting({2, 3}), given(make_integers(DType::kInt32, {2, 2}, {2, 0, 1, 1}))},
     [](Inputs in) { return gather(in[0], in[1], 1, 1); },
     {2, 2},
     {2, 0, 4, 4}},
    {"SizesAndIota",
     {floats({3, 5})},
     [](Inputs in) {
       return concat({sizes(in[0].graph(), in[0].shape()), iota(in[0].graph(), in[0].dim(0))}, 0);
     },
     {5},
     {3, 5, 0, 1, 2}},
});

const OpCases kStatistics({
    {"ArgMaxTakesTheFirst",
     {ints({1, 4, 4, 0})},
     [](Inputs in) { return argmax(in[0], 0); },
     {},
     {1}},
    {"AnyOfRows",
     {counting({2, 2})},
     [](Inputs in) { return reduce(Reduce::Function::kAny, greater(in[0], 2), {1}); },
     {2},
     {0, 1}},
    {"Softmax",
     {floats({3, 37, 2}, -9, 9)},
     [](Inputs in) { return softmax(in[0], 1); },
     {3, 37, 2}},
    {"LogSoftmax", {floats({3, 37}, -9, 9)}, [](Inputs in) { return log_softmax(in[0]); }, {3, 37}},
    {"Normalize",
     {counting({2, 2})},
     [](Inputs in) { return normalize(in[0], {0}, 3).value; },
     {2, 2},
     {-0.5, -0.5, 0.5, 0.5}},
    {"MatMul",
     {counting({2, 2}), counting({2, 2})},
     [](Inputs in) { return matmul(in[0], in[1], true); },
     {2, 2},
     {4, 6, 6, 10}},
    {"MatMulBroadcasts",
     {floats({2, 1, 5, 7}), floats({3, 4, 7})},
     [](Inputs in) { return matmul(in[0], in[1], false, true); },
     {2, 3, 5, 4}},
});

constexpr Window kSameHalving = {.stride = 2, .same = true};

const OpCases kWindows({
    {"Conv1D",
     {counting({1, 4, 1}), weights({2, 1, 1}, 1, 1)},
     [](Inputs in) { return conv(in[0], in[1], {{.dilation = 2, .pad_before = 1}}); },
     {1, 3, 1},
     {1, 2, 4}},
    {"ConvInGroups",
     {floats({2, 7, 6, 4}), weights({3, 2, 2, 6})},
     [](Inputs in) { return conv(in[0], in[1], {kSameHalving, {}}, 2); },
     {2, 4, 5, 6}},
    {"Depthwise",
     {floats({1, 5, 5, 3}), weights({3, 3, 3, 2})},
     [](Inputs in) { return depthwise_conv(in[0], in[1], Windows(2)); },
     {1, 3, 3, 6}},
    {"ConvTranspose",
     {floats({2, 3, 2, 4}), weights({3, 3, 5, 4})},
     [](Inputs in) {
       const Shape shape = {in[0].dim(0), in[0].dim(1) * 2, in[0].dim(2) * 2, 5};
       return conv_transpose(in[0], in[1], Windows(2, kSameHalving), shape);
     },
     {2, 6, 4, 5}},
    {"ConvKernelGradient",
     {counting({1, 3, 1}), counting({1, 2, 1})},
     [](Inputs in) {
       return in[0].graph().add(ConvKernelGradient({{{.size = 2}}, 1}), {in[0], in[1]}).output();
     },
     {2, 1, 1},
     {1, 2}},
    {"AveragePoolSkipsPadding",
     {counting({1, 3, 1})},
     [](Inputs in) {
       return pool(Pool::Function::kAverage, in[0], {{.size = 2, .stride = 2, .same = true}});
     },
     {1, 2, 1},
     {0.5, 2}},
    {"MaxPool",
     {floats({2, 7, 8, 19})},
     [](Inputs in) {
       return pool(Pool::Function::kMax, in[0], Windows(2, {.size = 3, .stride = 2}));
     },
     {2, 3, 3, 19}},
    {"ResizeBilinear",
     {counting({1, 1, 2, 1})},
     [](Inputs in) { return resize(in[0], 1, in[0].dim(2) * 2, {}); },
     {1, 1, 4, 1},
     {0, 0.25, 0.75, 1}},
    {"ResizeNearest",
     {floats({2, 5, 4, 19})},
     [](Inputs in) {
       return resize(in[0], 3, 9, {Resampling::Method::kNearest, Resampling::Grid::kAlignCorners});
     },
     {2, 3, 9, 19}},
});

}  // namespace
}  // namespace trueshape::ops

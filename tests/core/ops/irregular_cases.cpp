// Rows for the ops on boxes, signals, text, segments, sets, and ragged and sparse tensors.

#include <cmath>

#include "core/base/elements.h"
#include "core/ops/array/bitcast.h"
#include "core/ops/array/sets.h"
#include "core/ops/array/sparse.h"
#include "core/ops/core.h"
#include "core/ops/image/resize.h"
#include "core/ops/image/suppression.h"
#include "core/ops/image/warp.h"
#include "core/ops/math/fourier.h"
#include "core/ops/math/segment.h"
#include "core/ops/op_case.h"
#include "core/ops/text/numerals.h"
#include "core/ops/text/text.h"
#include "core/ops/text/tokens.h"

namespace trueshape::ops {
namespace {

using Fold = Reduce::Function;

OperandRecipe whole(Extents extents, const Indices& values) {
  return given(make_integers(DType::kInt64, std::move(extents), values));
}

OperandRecipe whole(const Indices& values) { return given(vector_of(values)); }
OperandRecipe texts(const std::vector<std::string>& values) { return given(vector_of(values)); }

Value real(Value x) { return cast(x, DType::kFloat32); }
Value real(Value like, double value) { return scalar(like.graph(), DType::kFloat32, value); }
Value text(Value like, const std::string& value) {
  return constant(like.graph(), make_strings({}, {value}));
}
Value lengths(Value x) { return string_length(x, TextUnit::kByte); }

// The first two overlap by a half, and the third lies apart with its corners swapped.
const Indices kBoxes = {0, 0, 2, 2, 0, 0, 2, 1, 6, 6, 5, 5};

const OpCases kBoxCases({
    {"Suppress",
     {whole({3, 4}, kBoxes), whole({5, 7, 7})},
     [](Inputs in) {
       return suppress(real(in[0]), real(in[1]), {3, real(in[0], 0.4), real(in[0], 0)},
                       real(in[0], 0))
           .indices;
     },
     {2},
     {1, 2}},
    {"SuppressSoftly",
     {whole({3, 4}, kBoxes), whole({8, 7, 6})},
     [](Inputs in) {
       return suppress(real(in[0]), real(in[1]), {3, real(in[0], 1), real(in[0], 0)},
                       real(in[0], 0.5))
           .scores;
     },
     {3},
     {8, 6, 7 * std::exp(-0.25)}},
    {"SuppressByClass",
     {whole({1, 3, 1, 4}, kBoxes), whole({1, 3, 2}, {9, 1, 8, 7, 0, 2})},
     [](Inputs in) {
       const Value boxes = reshape(real(in[0]), {1, 3, 1, 4});
       return suppress_by_class(boxes, real(in[1]), {2, real(in[0], 0.4), real(in[0], 0)}, 4)[1];
     },
     {1, 4},
     {9, 7, 2, 0}},
    {"CropBoxes",
     {whole({1, 2, 2, 1}, {0, 2, 4, 6}), whole({2, 4}, {0, 0, 1, 1, 0, 1, 0, 3})},
     [](Inputs in) {
       const Value owners = full(in[0].graph(), DType::kInt32, {2}, 0);
       return in[0].graph().add(CropBoxes({1, 3}, -1), {real(in[0]), real(in[1]), owners}).output();
     },
     {2, 1, 3, 1},
     {2, 3, 4, 2, -1, -1}},
    {"Project",
     {whole({1, 1, 3, 1}, {2, 4, 8}), whole({1, 8}, {2, 0, 1, 0, 2, 0, 0, 0})},
     [](Inputs in) {
       const Project op({1, 3}, Project::Border::kConstant);
       return in[0].graph().add(op, {real(in[0]), real(in[1]) / 2, real(in[0], 10)}).output();
     },
     {1, 1, 3, 1},
     {3, 6, 9}},
    {"ResizeArea",
     {given(make_floats(DType::kFloat32, {1, 1, 3, 1}, {3, 6, 12}))},
     [](Inputs in) { return resize(in[0], 1, 2, *resampling_named("area")); },
     {1, 1, 2, 1},
     {4, 10}},
    {"ResizeBicubic",
     {floats({2, 5, 4, 3})},
     [](Inputs in) { return resize(in[0], 7, 3, *resampling_named("bicubic")); },
     {2, 7, 3, 3}},
    {"ResizeLanczos",
     {floats({1, 9, 8, 2})},
     [](Inputs in) { return resize(in[0], 4, 11, *resampling_named("lanczos3", true)); },
     {1, 4, 11, 2}},
});

const OpCases kSignalCases({
    {"RealFourier",
     {whole({1, 2, 3, 4})},
     [](Inputs in) { return bitcast(fft(real(in[0])), DType::kFloat32); },
     {3, 2},
     {10, 0, -2, 2, -2, 0}},
    {"InverseRealFourier",
     {whole({3, 2}, {10, 0, -2, 2, -2, 0})},
     [](Inputs in) { return inverse_real_fft(bitcast(real(in[0]), DType::kComplex64), 4); },
     {4},
     {1, 2, 3, 4}},
    {"FourierThereAndBack",
     {whole({2, 3}, {1, 5, 2, 0, 7, 3})},
     [](Inputs in) { return real(inverse_fft(fft(cast(in[0], DType::kComplex64)))); },
     {2, 3},
     {1, 5, 2, 0, 7, 3}},
});

std::vector<OpCase> segment_cases() {
  const OperandRecipe rows = given(make_floats(DType::kFloat32, {4, 1}, {2, 3, 5, 7}));
  const auto row = [&](std::string name, Fold fold, std::vector<double> values) {
    return OpCase{std::move(name),
                  {rows, whole({1, -1, 0, 1})},
                  [=](Inputs in) { return segment(fold, in[0], in[1], 2); },
                  {2, 1},
                  std::move(values)};
  };
  return {row("SegmentSum", Fold::kSum, {5, 9}), row("SegmentProduct", Fold::kProduct, {5, 14}),
          row("SegmentMin", Fold::kMin, {5, 2}), row("SegmentMax", Fold::kMax, {5, 7})};
}

const OpCases kSegmentCases(segment_cases());

const OpCases kSetCases({
    {"Bincount",
     {whole({2, 3}, {0, 2, 2, 1, 9, 0})},
     [](Inputs in) { return bincount(in[0], real(in[0], 1), 3); },
     {2, 3},
     {1, 0, 2, 1, 1, 0}},
    {"DistinctRows",
     {texts({"b", "a", "b", ""})},
     [](Inputs in) { return distinct_rows(in[0]).groups; },
     {4},
     {0, 1, 0, 2}},
    {"PositionsLacking",
     {whole({4, 5, 6, 5}), whole({5})},
     [](Inputs in) { return set_difference_positions(in[0], in[1]); },
     {2},
     {0, 2}},
    {"Bucketize",
     {whole({-1, 0, 1, 5})},
     [](Inputs in) { return bucketize(in[0], {0, 2}); },
     {4},
     {0, 1, 1, 2}},
    {"CombineSets",
     {whole({3, 1, 3, 2}), whole({0, 3, 4}), whole({2, 2}), whole({0, 1, 2})},
     [](Inputs in) {
       return combine_sets(SetOperation::kUnion, {in[0], in[1]}, {in[2], in[3]}).values;
     },
     {4},
     {1, 2, 3, 2}},
});

const OpCases kRowCases({
    {"RaggedToDense",
     {given(make_floats(DType::kFloat32, {3}, {1, 2, 3})), whole({0, 0, 2})},
     [](Inputs in) { return to_dense({in[0], splits_of_rows(in[1], 3)}, scalar_like(in[0], 9)); },
     {3, 2},
     {1, 2, 9, 9, 3, 9}},
    {"RaggedRanges",
     {whole({0, 5, 1}), whole({5, 3, 1}), whole({2, -1, 1})},
     [](Inputs in) { return ranges(in[0], in[1], in[2]).values; },
     {5},
     {0, 2, 4, 5, 4}},
    {"RaggedCombinations",
     {whole({1, 2, 3}), whole({0, 2, 3}), whole({10, 20}), whole({0, 2, 2})},
     [](Inputs in) {
       const std::vector<Ragged> parts = combinations({{in[0], in[1]}, {in[2], in[3]}});
       return parts[0].values + parts[1].values;
     },
     {4},
     {11, 21, 12, 22}},
    {"SparseReshape",
     {whole({7, 8, 9}), whole({0, 1, 3})},
     [](Inputs in) { return reshape(sparse_of({in[0], in[1]}), {4, 1}).indices; },
     {3, 2},
     {0, 0, 2, 0, 3, 0}},
});

const OpCases kTextCases({
    {"SplitStrings",
     {texts({" a  bcd", "", "ef"})},
     [](Inputs in) { return lengths(split_strings(in[0], text(in[0], "")).values); },
     {3},
     {1, 3, 2}},
    {"NGrams",
     {texts({"a", "bb", "ccc"}), whole({0, 3})},
     [](Inputs in) { return lengths(ngrams({in[0], in[1]}, {.widths = {2}}).values); },
     {2},
     {4, 6}},
    {"DecodeUtf8",
     {texts({"\xc3\x89\xff"})},
     [](Inputs in) {
       return decode_utf8(lower_case(in[0], TextUnit::kUtf8Character)).characters.values;
     },
     {2},
     {0xe9, 0xfffd}},
    {"RegexReplace",
     {texts({"1,200", "3"})},
     [](Inputs in) { return parse_numbers(regex_replace(in[0], ",", ""), DType::kInt32); },
     {2},
     {1200, 3}},
    {"JoinNumerals",
     {whole({2, 2}, {1, 5, -2, 25})},
     [](Inputs in) { return parse_numbers(join_strings(as_string(in[0]), "."), DType::kFloat32); },
     {2},
     {1.5, -2.25}},
    // The buckets are TensorFlow's.
    {"HashBucket",
     {texts({"Hello", "TensorFlow", "2.x"})},
     [](Inputs in) { return hash_bucket(in[0], 3); },
     {3},
     {0, 2, 2}},
});

}  // namespace
}  // namespace trueshape::ops

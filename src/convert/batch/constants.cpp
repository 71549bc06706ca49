#include "convert/batch/constants.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/base/elements.h"
#include "core/base/word_list.h"

namespace trueshape::converting {
namespace {

constexpr int64_t kLongestListOfSizes = 32;

// Which input of each op is the shape of a list's items.
constexpr std::pair<std::string_view, size_t> kItemShapeInputs[] = {
    {"EmptyTensorList TensorListReserve", 0},
    {"TensorListFromTensor TensorListPopBack TensorListStack", 1},
    {"TensorListGather TensorListGetItem TensorListScatter TensorListScatterV2", 2},
};

Tensor one_sample(const Tensor& constant, const BatchLayout& place, int64_t sample) {
  return pick_samples(constant, place, {&sample, 1});
}

// By how much each element exceeds that of the sample before, if that is the same for all.
std::optional<int64_t> step_between_samples(const Tensor& constant, const BatchLayout& place,
                                            int64_t count) {
  const Tensor first = one_sample(constant, place, 0);
  const bool may_count =
      count > 1 && (constant.dtype() == DType::kInt32 || constant.dtype() == DType::kInt64);
  // The arithmetic is unsigned, so that an overflow is only a mismatch and not undefined behaviour.
  const uint64_t step =
      may_count ? load<uint64_t>(one_sample(constant, place, 1)) - load<uint64_t>(first) : 0;
  // Any two samples differ by some step, so two count as a sequence only if they start at zero.
  if (step != 0 && count == 2 && load<int64_t>(first) != 0) return std::nullopt;
  for (int64_t sample = 1; sample < count; ++sample) {
    const Tensor other = one_sample(constant, place, sample);
    if (step == 0 && std::memcmp(first.data(), other.data(), first.byte_size()) != 0)
      return std::nullopt;
    for (int64_t i = 0; step != 0 && i < first.size(); ++i) {
      if (load<uint64_t>(other, i) != load<uint64_t>(first, i) + (step * sample))
        return std::nullopt;
    }
  }
  return static_cast<int64_t>(step);
}

void add_patterns_along(const Tensor& constant, int axis, int64_t old_size,
                        std::vector<BatchPattern>& patterns) {
  const int64_t each = constant.extent(axis) / old_size;
  // The batch may be the outer or the inner part of a flattened axis.
  for (const BatchLayout place : {BatchLayout{axis, 1, each}, BatchLayout{axis, each, 1}}) {
    const std::optional<int64_t> step = step_between_samples(constant, place, old_size);
    if (!step) continue;
    patterns.push_back(
        {.kind = *step == 0 ? BatchPattern::Kind::kRepeated : BatchPattern::Kind::kCounting,
         .constant = constant,
         .place = place,
         .step = *step});
    return;
  }
}

bool loosen(Extents& sizes, int64_t old_size) {
  const Extents before = sizes;
  // Every size is a multiple of a batch size of 1, so in that case only sizes of 1 are loosened.
  std::ranges::replace_if(
      sizes,
      [&](int64_t size) { return size > 0 && (old_size == 1 ? size == 1 : size % old_size == 0); },
      -1);
  return sizes != before;
}

bool loosen_attribute(NodeDef& node, int64_t old_size) {
  const char* name =
      is_among(node.op, "EnsureShape PlaceholderWithDefault") ? "shape" : "element_shape";
  protobuf::DeclaredShape shape = node.find(name) ? node.find(name)->shape() : std::nullopt;
  if (!shape || !loosen(*shape, old_size)) return false;
  node.attributes[name] = Attribute::of_shape(shape);
  return true;
}

// Loosens the item shape that a list op reads. It edits a copy, since the constant may be shared.
bool loosen_operand(NodeDef& node, const Nodes& body, const Positions& positions, int64_t old_size,
                    GraphDraft& draft, Nodes& added) {
  const auto listed = std::ranges::find_if(
      kItemShapeInputs, [&](const auto& ops) { return is_among(node.op, ops.first); });
  if (listed == std::end(kItemShapeInputs) || listed->second >= node.inputs.size()) return false;
  std::string& input = node.inputs[listed->second];
  const auto position = positions.find(input);
  if (position == positions.end()) return false;
  const NodeDef& source = body[position->second];
  if (source.op != "Const" || !source.find("value")) return false;
  const Tensor old = source.find("value")->tensor().read();
  Extents sizes = is_integer(old.dtype()) ? load_all<int64_t>(old) : Extents();
  if (!loosen(sizes, old_size)) return false;
  input = draft.add_constant(added, source.name,
                             StoredTensor(make_integers(old.dtype(), old.extents(), sizes)));
  added.back().inputs = source.inputs;
  return true;
}

}  // namespace

TensorRef BatchPattern::emit(Emitter& out, const BatchSize& batch) const {
  const DType dtype = constant.dtype();
  if (kind == Kind::kSize) {
    Shape sizes = to_shape(load_all<int64_t>(constant));
    sizes[element] = sizes[element].value() / batch.old_size() * batch.symbol();
    return out.cast(constant.rank() == 0 ? out.size(sizes[0]) : out.sizes(sizes), dtype);
  }
  if (kind == Kind::kInverse) {
    const Dim count = std::llround(1 / load<double>(constant)) / batch.old_size() * batch.symbol();
    return out.add("RealDiv", {out.number(dtype, 1), out.cast(out.size(count), dtype)});
  }
  const Tensor first = one_sample(constant, place, 0);
  Shape shape = to_shape(first.extents());
  shape[place.axis] = shape[place.axis] * batch.symbol();
  if (kind == Kind::kRepeated && first.extent(place.axis) == 1)
    return out.add("BroadcastTo", {out.constant(first), out.sizes(shape)});

  const int64_t runs = product(std::span(shape).first(place.axis)).value() * place.outer;
  const Shape spread = {runs, batch.symbol(), first.size() / runs};
  TensorRef all =
      out.add("BroadcastTo",
              {out.constant(first.reshaped({runs, 1, first.size() / runs})), out.sizes(spread)});
  if (kind == Kind::kCounting) {
    const TensorRef numbers =
        out.add_untyped("Range", {out.size(0), out.size(batch.symbol()), out.size(1)},
                        {{"Tidx", DType::kInt32}}, DType::kInt32);
    const TensorRef column = out.cast(out.add("Reshape", {numbers, out.integers({-1, 1})}), dtype);
    all = out.add("AddV2",
                  {all, out.add("Mul", {column, out.constant(make_integers(dtype, {}, {step}))})});
  }
  return out.add("Reshape", {all, out.sizes(shape)});
}

std::vector<BatchPattern> batch_patterns_of(const Tensor& constant, int64_t old_size) {
  std::vector<BatchPattern> patterns;
  if (!is_plain(constant.dtype()) || constant.size() == 0) return patterns;
  const bool may_be_sizes = is_integer(constant.dtype()) && constant.rank() <= 1 &&
                            constant.size() <= kLongestListOfSizes;
  for (const bool is_exact : {true, false}) {
    const auto fits = [&](int64_t size) {
      return size > 0 && size % old_size == 0 && (size == old_size) == is_exact;
    };
    for (int64_t i = 0; may_be_sizes && i < constant.size(); ++i) {
      if (fits(load<int64_t>(constant, i)))
        patterns.push_back({.constant = constant, .element = i});
    }
    for (int axis = 0; axis < constant.rank(); ++axis) {
      if (fits(constant.extent(axis))) add_patterns_along(constant, axis, old_size, patterns);
    }
  }
  return patterns;
}

std::optional<BatchPattern> sample_count_pattern(const Tensor& number, bool is_inverse,
                                                 int64_t summed, int64_t old_size) {
  constexpr double kRounding = 1e-6;
  if (!is_float(number.dtype())) return std::nullopt;
  const double count = is_inverse ? 1 / load<double>(number) : load<double>(number);
  const auto equals = [&](int64_t size) {
    return std::abs((count / static_cast<double>(size)) - 1) < kRounding;
  };
  // At a batch size of 1, only division by 1 counts. Another divisor may be the number of features,
  // and a factor of 1 may be an ordinary weight.
  const bool counts = old_size == 1 ? equals(1) && !is_inverse : equals(old_size) || equals(summed);
  if (!counts) return std::nullopt;
  return BatchPattern{.kind = is_inverse ? BatchPattern::Kind::kInverse : BatchPattern::Kind::kSize,
                      .constant = number};
}

bool loosen_shape_hints(GraphDraft& draft, int64_t old_size) {
  bool changed = false;
  draft.for_each_body([&](Nodes& body, const std::set<std::string>&) {
    const Positions positions = positions_of(body);
    Nodes added;
    for (NodeDef& node : body) {
      changed |= loosen_attribute(node, old_size);
      changed |= loosen_operand(node, body, positions, old_size, draft, added);
    }
    std::ranges::move(added, std::back_inserter(body));
  });
  draft.prune();
  return changed;
}

}  // namespace trueshape::converting

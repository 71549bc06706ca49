// Sizes that are expressions become arithmetic on the shapes of the tensors that define them.
#include "convert/emit/emitter.h"
#include "core/base/elements.h"

namespace trueshape::converting {
namespace {

// The axes of size 1 that `longer` has and `shorter` lacks, if the shapes differ only by those.
std::optional<std::vector<int64_t>> spare_axes(const Shape& longer, const Shape& shorter) {
  std::vector<int64_t> axes;
  auto next = shorter.begin();
  for (int64_t axis = 0; axis < std::ssize(longer); ++axis) {
    if (next != shorter.end() && *next == longer[axis]) {
      ++next;
    } else if (longer[axis] == 1) {
      axes.push_back(axis);
    } else {
      return std::nullopt;
    }
  }
  return next == shorter.end() ? std::optional(axes) : std::nullopt;
}

}  // namespace

TensorRef Emitter::size_of_symbol(SymbolId symbol) {
  const auto& [value, definition] = symbols_.at(symbol);
  const TensorRef list = definition.is_element
                             ? cast(reshape(value, {product(value.shape())}), DType::kInt32)
                             : add("Shape", {tensor_ref(value)}, {}, DType::kInt32);
  const int64_t at = definition.position;
  return add("StridedSlice", {list, integers({at}), integers({at + 1}), integers({1})},
             {{"Index", DType::kInt32}, {"shrink_axis_mask", 1}});
}

TensorRef Emitter::size_of_atom(const Atom& atom) {
  const auto known = scopes_.back().sizes.find(&atom);
  if (known != scopes_.back().sizes.end()) return known->second;
  TensorRefs in;
  for (const Dim& operand : atom.operands) in.push_back(size(operand));
  const auto choose = [&](std::string_view test, int64_t against, const TensorRef& a,
                          const TensorRef& b) {
    const TensorRef holds = add(test, {in[0], size(against)}, {}, DType::kBool);
    return add("SelectV2", {holds, a, b}, {{"T", DType::kInt32}}, DType::kInt32);
  };
  const auto fold = [&](std::string_view op) {
    return std::accumulate(in.begin() + 1, in.end(), in[0],
                           [&](const TensorRef& a, const TensorRef& b) { return add(op, {a, b}); });
  };
  TensorRef& result = scopes_.back().sizes[&atom];
  switch (atom.kind) {
    case Atom::Kind::kSymbol:
      return result = size_of_symbol(atom.symbol);
    case Atom::Kind::kFloorDiv:
      return result = fold("FloorDiv");
    case Atom::Kind::kMin:
      return result = fold("Minimum");
    case Atom::Kind::kMax:
      return result = fold("Maximum");
    case Atom::Kind::kBroadcast:
      return result = choose("Equal", 1, in[1], in[0]);
    case Atom::Kind::kIfNegative:
      return result = choose("Less", 0, in[1], in[2]);
  }
  return result;
}

TensorRef Emitter::size(const Dim& dim) {
  if (dim.is_constant()) return constant(make_integers(DType::kInt32, {}, {dim.value()}));
  const auto known = scopes_.back().sizes.find(&dim.expression());
  if (known != scopes_.back().sizes.end()) return known->second;
  std::optional<TensorRef> sum;
  for (const auto& [coefficient, factors] : terms_of(dim)) {
    std::optional<TensorRef> term;
    if (coefficient != 1 || factors.empty()) term = size(coefficient);
    for (const Atom* factor : factors) {
      term = term ? add("Mul", {*term, size_of_atom(*factor)}) : size_of_atom(*factor);
    }
    sum = sum ? add("AddV2", {*sum, *term}) : term;
  }
  return scopes_.back().sizes[&dim.expression()] = *sum;
}

TensorRef Emitter::sizes(const Shape& sizes) {
  if (const std::optional<Extents> extents = static_extents(sizes)) return integers(*extents);
  TensorRefs parts;
  for (const Dim& each : sizes) parts.push_back(size(each));
  return add("Pack", parts, {{"N", std::ssize(parts)}});
}

// Avoids reading a shape at run time where possible, since that would stall a GPU.
TensorRef Emitter::reshape(const TensorRef& x, const Shape& from, const Shape& to) {
  if (from == to) return x;
  Shape wanted = to;
  const auto is_free = [](const Dim& size) { return !size.is_constant(); };
  if (std::ranges::count_if(to, is_free) == 1 && std::ranges::count(to, Dim(0)) == 0) {
    *std::ranges::find_if(wanted, is_free) = -1;
  } else if (const auto dropped = spare_axes(from, to)) {
    return add("Squeeze", {x}, {{"squeeze_dims", *dropped}});
  } else if (const auto added = spare_axes(to, from)) {
    TensorRef expanded = x;
    for (const int64_t axis : *added) expanded = add("ExpandDims", {expanded, size(axis)});
    return expanded;
  }
  return add("Reshape", {x, sizes(wanted)});
}

}  // namespace trueshape::converting

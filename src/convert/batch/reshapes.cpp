#include "convert/batch/reshapes.h"

#include <algorithm>

#include "core/base/elements.h"

namespace trueshape::converting {
namespace {

// A factor of a tensor's shape that grows with the batch, and its position in row-major order.
struct BatchSpan {
  Dim size;
  int64_t old_size = 0;
  int64_t runs = 0;     // the product of the sizes before it
  int ones_before = 0;  // how many axes of size 1 come just before it
};

std::vector<BatchSpan> spans_of(Value x, const BatchSize& batch) {
  std::vector<BatchSpan> spans;
  int64_t before = 1;
  int ones = 0;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t old = batch.at_old_size(x.dim(axis));
    if (batch.is_factor_of(x.dim(axis))) {
      spans.push_back({batch.symbol(), batch.old_size(), before * batch.runs_along(x, axis), ones});
    } else if (batch.is_in(x.dim(axis))) {
      spans.push_back({x.dim(axis), old, before, ones});
    }
    before *= old;
    ones = old == 1 ? ones + 1 : 0;
  }
  return spans;
}

// The axes of `sizes` that wholly contain the span. There are several only if its size is 1.
std::vector<size_t> axes_holding(const BatchSpan& span, const Extents& sizes) {
  std::vector<size_t> axes;
  int64_t before = 1;
  for (size_t axis = 0; axis < sizes.size(); before *= sizes[axis++]) {
    if (span.runs % before == 0 && before * sizes[axis] % (span.runs * span.old_size) == 0)
      axes.push_back(axis);
  }
  return axes;
}

// Picks an axis for the span. A batch of one prefers an axis of size 1, and then the -1 axis.
size_t likeliest(std::vector<size_t> axes, const BatchSpan& span, const Extents& sizes,
                 std::optional<size_t> left_over) {
  const auto is_larger = [&](size_t axis) { return sizes[axis] != 1; };
  if (std::ranges::all_of(axes, is_larger))
    return std::ranges::count(axes, left_over) > 0 ? *left_over : axes.front();
  std::erase_if(axes, is_larger);
  return axes[std::min<size_t>(span.ones_before, axes.size() - 1)];
}

std::optional<size_t> axis_where_it_begins(const BatchSpan& span, const Extents& sizes) {
  int64_t count = 1;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    count *= sizes[axis];
    if (count > span.runs) return axis;
  }
  return std::nullopt;
}

bool depends_only_on(const Dim& size, const BatchSize& batch) {
  std::vector<SymbolId> symbols;
  size.collect_symbols(symbols);
  return symbols.size() == (batch.is_in(size) ? 1 : 0);
}

}  // namespace

std::optional<ReshapeEdit> ReshapeEdit::find(const Origin& origin, const BatchSize& batch,
                                             bool fails) {
  if (origin.op != "Reshape" || origin.outputs.empty() || !batch.is_in(origin.inputs[0]))
    return std::nullopt;
  const Value x = origin.inputs[0];
  const std::optional<Elements> given = origin.inputs[1].elements();
  Extents sizes;
  std::optional<size_t> left_over;
  for (const Dim& size : origin.outputs[0].shape()) {
    const std::optional<Element> element = given ? (*given)[sizes.size()] : std::nullopt;
    // The sizes are already computed from the batch size, so they need no edit.
    if (element && batch.is_in(element->numerator)) return std::nullopt;
    if (element && element->numerator == -1) left_over = sizes.size();
    sizes.push_back(batch.at_old_size(size));
  }
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 1; }) ||
      batch.at_old_size(product(x.shape())) !=
          batch.at_old_size(product(origin.outputs[0].shape())))
    return std::nullopt;

  ReshapeEdit found;
  found.operand_ = origin.inputs[1];
  found.factors_.assign(sizes.size(), 1);
  found.divisors_.assign(sizes.size(), 1);
  std::set<size_t> growing;
  for (const BatchSpan& span : spans_of(x, batch)) {
    const std::vector<size_t> axes = axes_holding(span, sizes);
    const std::optional<size_t> axis = !axes.empty() ? likeliest(axes, span, sizes, left_over)
                                       : fails       ? axis_where_it_begins(span, sizes)
                                                     : std::nullopt;
    if (!axis || !depends_only_on(span.size, batch)) return std::nullopt;
    growing.insert(*axis);
    if (axis == left_over) continue;
    found.factors_[*axis] = found.factors_[*axis] * span.size;
    found.divisors_[*axis] *= span.old_size;
  }
  if (std::ranges::all_of(found.factors_, &Dim::is_constant)) return std::nullopt;

  const bool knows_the_rest = !left_over || depends_only_on(product(x.shape()), batch);
  if (found.operand_.is_constant() && growing.size() == 1 && knows_the_rest) {
    sizes[*growing.begin()] = -1;
    found.plain_ = std::move(sizes);
  }
  return found;
}

TensorRef ReshapeEdit::emit(Emitter& out, const std::string& operand) const {
  const DType dtype = operand_.dtype();
  if (plain_) return out.constant(make_integers(dtype, {std::ssize(*plain_)}, *plain_));
  const TensorRef scaled = out.add("Mul", {{operand, dtype}, out.cast(out.sizes(factors_), dtype)});
  return out.add("FloorDiv",
                 {scaled, out.constant(make_integers(dtype, {std::ssize(divisors_)}, divisors_))});
}

}  // namespace trueshape::converting

#include "core/ops/math/einsum.h"

#include <algorithm>
#include <map>

#include "core/ops/core.h"

namespace trueshape::ops {
namespace {

// The label of an axis: a letter, or for an axis of the ellipsis its place from the back (-1, -2).
using Label = int;
using Labels = std::vector<Label>;

struct Term {
  Value value;
  Labels labels;
};

bool has(const Labels& labels, Label label) { return std::ranges::count(labels, label) > 0; }

int64_t position(const Labels& labels, Label label) {
  return std::ranges::find(labels, label) - labels.begin();
}

Labels operator+(Labels a, const Labels& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Labels among(Labels labels, const Labels& wanted) {
  std::erase_if(labels, [&](Label label) { return !has(wanted, label); });
  return labels;
}

Labels without(Labels labels, const Labels& unwanted) {
  std::erase_if(labels, [&](Label label) { return has(unwanted, label); });
  return labels;
}

Labels distinct(const Labels& labels) {
  Labels result;
  for (const Label label : labels) {
    if (!has(result, label)) result.push_back(label);
  }
  return result;
}

// --- Reading the equation. ---

constexpr std::string_view kEllipsis = "...";

Labels parse_subscripts(std::string_view text, int64_t ellipsis_rank) {
  Labels labels;
  for (size_t i = 0, ellipsis = text.find(kEllipsis); i < text.size(); ++i) {
    if (i == ellipsis) {
      for (int64_t back = ellipsis_rank; back > 0; --back) labels.push_back(-back);
      i += kEllipsis.size() - 1;
    } else if (std::string_view(".,->").find(text[i]) == std::string_view::npos) {
      labels.push_back(static_cast<unsigned char>(text[i]));
    } else {
      fail(Code::kInvalidOp, "\"{}\" are not the subscripts of an einsum", text);
    }
  }
  return labels;
}

std::vector<Term> parse_operands(std::string_view text, const Values& operands) {
  if (std::ranges::count(text, ',') + 1 != std::ssize(operands)) {
    fail(Code::kInvalidOp, "the subscripts \"{}\" do not describe {}", text,
         count_of(std::ssize(operands), "operand"));
  }
  std::vector<Term> terms;
  for (const Value operand : operands) {
    const std::string_view own = text.substr(0, text.find(','));
    text.remove_prefix(std::min(own.size() + 1, text.size()));
    Labels labels = parse_subscripts(own, operand.rank() - std::ssize(parse_subscripts(own, 0)));
    if (std::ssize(labels) != operand.rank()) {
      fail(Code::kShapeMismatch, "the subscripts \"{}\" do not fit the shape {}", own,
           operand.shape());
    }
    terms.push_back({operand, std::move(labels)});
  }
  return terms;
}

// Without any `text`, the result has the ellipsis and then the letters that appear once, sorted.
Labels parse_result(std::optional<std::string_view> text, const std::vector<Term>& terms) {
  Labels all;
  for (const Term& term : terms) all = all + term.labels;
  std::ranges::sort(all);
  if (!text) {
    Labels result = distinct(all);
    std::erase_if(result, [&](Label l) { return l >= 0 && std::ranges::count(all, l) > 1; });
    return result;
  }
  const int64_t ellipsis_rank = all.empty() ? 0 : std::max(-all.front(), 0);
  Labels result = parse_subscripts(*text, ellipsis_rank);
  if (ellipsis_rank > 0 && !has(result, -1)) {
    fail(Code::kShapeMismatch, "the result \"{}\" has no ellipsis for the unnamed axes", *text);
  }
  if (!without(result, all).empty()) {
    fail(Code::kInvalidOp, "the result \"{}\" has a subscript that no operand has", *text);
  }
  return result;
}

void require_consistent_sizes(const std::vector<Term>& terms) {
  std::map<Label, Dim> sizes;
  for (const auto& [value, labels] : terms) {
    for (int axis = 0; axis < value.rank(); ++axis) {
      if (labels[axis] < 0) continue;
      const Dim& first = sizes.try_emplace(labels[axis], value.dim(axis)).first->second;
      value.graph().require_equal(first, value.dim(axis),
                                  "axes with the same subscript have the sizes {0} and {1}");
    }
  }
}

// --- Rearranging one term. ---

// The term's size for each label, or 1 for a label that the term lacks.
Shape sizes_of(const Term& term, const Labels& labels) {
  Shape shape;
  for (const Label label : labels) {
    shape.push_back(has(term.labels, label) ? term.value.dim(position(term.labels, label)) : 1);
  }
  return shape;
}

// Gives the term one axis for each label of `order`, which must include all of the term's labels.
Value arranged(const Term& term, const Labels& order) {
  Axes axes;
  for (const Label label : among(order, term.labels)) axes.push_back(position(term.labels, label));
  return reshape(transpose(term.value, std::move(axes)), sizes_of(term, order));
}

// A mask that is true where two axes of one size have the same index. It broadcasts against `x`.
Value diagonal(Value x, int first, int second) {
  const auto indices = [&](int axis) {
    Shape shape(x.rank(), 1);
    shape[axis] = x.dim(axis);
    return reshape(iota(x.graph(), x.dim(axis)), std::move(shape));
  };
  return equal(indices(first), indices(second));
}

// Takes the diagonal of axes that share a label, and sums over those that are not `needed`.
Term simplified(Term term, const Labels& needed) {
  Axes summed;
  for (int axis = 0; axis < std::ssize(term.labels); ++axis) {
    const int64_t first = position(term.labels, term.labels[axis]);
    if (first < axis) term.value = select(diagonal(term.value, first, axis), term.value, 0);
    if (first < axis || !has(needed, term.labels[axis])) summed.push_back(axis);
  }
  return {sum(term.value, summed), among(distinct(term.labels), needed)};
}

// A label that the result repeats puts the values on a diagonal.
Value finished(const Term& term, const Labels& result) {
  Value x = arranged(term, distinct(result));
  for (int axis = 0; axis < std::ssize(result); ++axis) {
    const int64_t first = position(result, result[axis]);
    if (first == axis) continue;
    Shape shape = x.shape();
    shape.insert(shape.begin() + axis, x.dim(first));
    x = broadcast_to(expand_dims(x, axis), std::move(shape));
    x = select(diagonal(x, first, axis), x, 0);
  }
  return x;
}

// --- Multiplying two. ---

struct MatrixForm {
  Value value;
  bool is_transposed;
};

// The term as [batch..., rows, columns], or the other way round if that moves no elements.
MatrixForm as_matrices(const Term& term, const Labels& batch, Labels rows, Labels columns) {
  const bool is_transposed =
      term.labels != batch + rows + columns && term.labels == batch + columns + rows;
  if (is_transposed) std::swap(rows, columns);
  Shape shape = sizes_of(term, batch);
  shape.push_back(product(sizes_of(term, rows)));
  shape.push_back(product(sizes_of(term, columns)));
  return {reshape(arranged(term, batch + rows + columns), std::move(shape)), is_transposed};
}

// Weights go on the right, where kernels expect them. Otherwise the result's order decides.
bool is_better_swapped(const Term& a, const Term& b, const Labels& needed) {
  if (a.value.is_constant() != b.value.is_constant()) return a.value.is_constant();
  const Labels rows = without(a.labels, b.labels);
  const Labels columns = without(b.labels, a.labels);
  return !rows.empty() && !columns.empty() &&
         position(needed, columns.front()) < position(needed, rows.front());
}

Term multiplied(Term a, Term b, const Labels& needed) {
  a = simplified(std::move(a), needed + b.labels);
  b = simplified(std::move(b), needed + a.labels);
  if (is_better_swapped(a, b, needed)) std::swap(a, b);
  const Labels summed = without(b.labels, needed);
  if (summed.empty()) {
    const Labels order = among(distinct(needed), a.labels + b.labels);
    return {arranged(a, order) * arranged(b, order), order};
  }
  const Labels batch = without(among(a.labels, b.labels), summed);
  const Labels rows = without(a.labels, b.labels);
  const Labels columns = without(b.labels, a.labels);
  const MatrixForm left = as_matrices(a, batch, rows, summed);
  const MatrixForm right = as_matrices(b, batch, summed, columns);
  const Value result = matmul(left.value, right.value, left.is_transposed, right.is_transposed);
  Shape shape(result.shape().begin(), result.shape().end() - 2);
  for (const Shape& part : {sizes_of(a, rows), sizes_of(b, columns)}) {
    shape.insert(shape.end(), part.begin(), part.end());
  }
  return {reshape(result, std::move(shape)), batch + rows + columns};
}

}  // namespace

Value einsum(std::string_view equation, const Values& operands) {
  std::string compact(equation);
  std::erase(compact, ' ');
  const std::string_view text = compact;
  const size_t arrow = text.find("->");
  const std::vector<Term> terms = parse_operands(text.substr(0, arrow), operands);
  const Labels result = parse_result(
      arrow == std::string_view::npos ? std::nullopt : std::optional(text.substr(arrow + 2)),
      terms);
  require_same_dtype(operands);
  require_consistent_sizes(terms);

  Term total = terms.front();
  for (size_t i = 1; i < terms.size(); ++i) {
    Labels needed = result;
    for (size_t later = i + 1; later < terms.size(); ++later) needed = needed + terms[later].labels;
    total = multiplied(std::move(total), terms[i], needed);
  }
  return finished(simplified(std::move(total), result), result);
}

}  // namespace trueshape::ops

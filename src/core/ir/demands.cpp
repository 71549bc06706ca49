#include "core/ir/demands.h"

#include "core/ir/builtin_ops.h"

namespace trueshape {
namespace {

void require_dtype(bool is_right, Value x, std::string_view role, std::string_view wanted) {
  if (!is_right) fail(Code::kInvalidOp, "{} must hold {}, not {}", role, wanted, x.dtype());
}

[[noreturn]] void fail_rank(Value x, int rank, std::string_view role, std::string_view or_more) {
  throw Error({.code = Code::kShapeMismatch,
               .message = fmt::format("{} must have rank {}{}, but its shape is {}", role, rank,
                                      or_more, x.shape()),
               .arguments = {{or_more.empty() ? "rank" : "least_rank", int64_t{rank}},
                             {"found", reported(x.shape())}}});
}

}  // namespace

void require_rank(Value x, int rank, std::string_view role) {
  if (x.rank() == rank) return;
  fail_rank(x, rank, role, "");
}

void require_min_rank(Value x, int rank, std::string_view role) {
  if (x.rank() >= rank) return;
  fail_rank(x, rank, role, " or more");
}

Value with_rank(Value x, int rank, DType dtype) {
  if (!x.is_opaque()) {
    require_rank(x, rank, "the input");
    return x;
  }
  Type type{x.type().dtype == DType::kUnknown ? dtype : x.dtype(), Shape(rank)};
  for (Dim& dim : *type.shape) dim = x.graph().fresh_size();
  return x.graph().add(Opaque(std::move(type)), {}).output();
}

DType require_same_dtype(Inputs values) {
  for (const Value value : values) {
    if (value.dtype() == values[0].dtype()) continue;
    fail(Code::kInvalidOp, "the operands must have one type, but they are {} and {}",
         values[0].dtype(), value.dtype());
  }
  return values[0].dtype();
}

void require_float(Value x, std::string_view role) {
  require_dtype(is_float(x.dtype()), x, role, "floats");
}

void require_integer(Value x, std::string_view role) {
  require_dtype(is_integer(x.dtype()), x, role, "integers");
}

void require_number(Value x, std::string_view role) {
  require_dtype(is_plain(x.dtype()) && x.dtype() != DType::kBool, x, role, "numbers");
}

Shape require_same_shape(Graph& graph, const Shape& a, const Shape& b) {
  if (a.size() != b.size()) fail(Code::kShapeMismatch, "the shapes {} and {} must be equal", a, b);
  Shape result;
  for (size_t axis = 0; axis < a.size(); ++axis) {
    result.push_back(graph.require_equal(a[axis], b[axis], "the sizes {0} and {1} must be equal"));
  }
  return result;
}

Shape broadcast_shapes(Graph& graph, const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    const Dim& left = a[a.size() - back];
    const Dim& right = b[b.size() - back];
    graph.require({left, Condition::Relation::kBroadcast, right},
                  "the sizes {0} and {1} must be equal, or one of them 1");
    result[result.size() - back] = broadcast(left, right);
  }
  return result;
}

Tensor require_constant(Value x, std::string_view role) {
  if (x.is_constant()) return x.constant();
  // A value that depends only on the inputs' sizes becomes a constant once those are given.
  const std::optional<Elements>& elements = x.node().output_info[x.index()].elements;
  const bool follows_inputs = elements && std::ranges::all_of(*elements, [](const auto& element) {
                                return element && (element->numerator.is_constant() ||
                                                   element->numerator.lineage.input_axes);
                              });
  if (x.is_opaque() || x.node().follows_opaque) throw TypeNotKnown();
  fail(Code::kUnsupportedOp, "{} must be a constant, but it depends on {}", role,
       follows_inputs ? "the size of an input; give the inputs' shapes" : "data");
}

}  // namespace trueshape

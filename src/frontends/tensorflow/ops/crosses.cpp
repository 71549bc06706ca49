// Ops that cross features: within each row, every combination of one value from each column.
#include <limits>

#include "core/base/elements.h"
#include "core/ops/array/sparse.h"
#include "core/ops/core.h"
#include "core/ops/text/numerals.h"
#include "core/ops/text/text.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

// The operands are the indices, the values and the shapes of the sparse columns, then dense ones.
std::vector<ops::Ragged> crossed_columns(const OpCall& call, int operand_count) {
  const auto sparse = static_cast<int>(call.dtypes("sparse_types").size());
  std::vector<ops::Ragged> columns;
  for (int i = 0; i < sparse; ++i) {
    const ops::Sparse x = ops::checked_sparse(call[i], call[sparse + i], call[2 * sparse + i]);
    call.graph().require_equal(std::ssize(x.shape), 2, "a column has {1} axes, not {0}");
    columns.push_back(ops::rows_of(x));
  }
  for (int i = 3 * sparse; i < operand_count; ++i) {
    const Value x = with_rank(call[i], 2, DType::kString);
    columns.push_back({ops::reshape(x, {product(x.shape())}),
                       ops::even_splits(call.graph(), x.dim(0), x.dim(1))});
  }
  if (columns.empty()) fail(Code::kInvalidOp, "there is nothing to cross");
  for (const ops::Ragged& column : columns) {
    if (column.values.dtype() == DType::kString) continue;
    ops::require_type(column.values, DType::kInt64, "a column of numbers");
  }
  return ops::combinations(columns);
}

Values joined_cross(const std::vector<ops::Ragged>& columns, Value separator) {
  Value text = ops::as_string(columns[0].values);
  for (size_t i = 1; i < columns.size(); ++i) {
    text = text + separator + ops::as_string(columns[i].values);
  }
  return ops::sparse_of({text, columns[0].splits}).parts();
}

Value hash_together(const Values& columns, uint64_t key, uint64_t buckets) {
  return ops::routine(
      "HashTogether", columns, DType::kInt64, columns[0].shape(), [=](const ops::Tensors& in) {
        Tensor result(DType::kInt64, in[0].extents());
        for (int64_t i = 0; i < result.size(); ++i) {
          uint64_t hash = key;
          for (const Tensor& column : in) {
            hash =
                ops::join_fingerprints(hash, column.dtype() == DType::kString
                                                 ? ops::fingerprint(column.data<std::string>()[i])
                                                 : column.data<uint64_t>()[i]);
          }
          result.mutable_data<uint64_t>()[i] = hash % buckets;
        }
        return result;
      });
}

Values cross(const OpCall& call) {
  const std::vector<ops::Ragged> columns = crossed_columns(call, call.input_count());
  if (!call.flag("hashed_output")) {
    return joined_cross(columns, ops::constant(call.graph(), make_strings({}, {"_X_"})));
  }
  Values values;
  for (const ops::Ragged& column : columns) values.push_back(column.values);
  const int64_t buckets = call.integer("num_buckets");
  const Value hashes = hash_together(values, call.integer("hash_key"),
                                     buckets > 0 ? buckets : std::numeric_limits<int64_t>::max());
  return ops::sparse_of({hashes, columns[0].splits}).parts();
}

}  // namespace

void add_cross_ops(OpTable& table) {
  table.add("SparseCross", cross);
  table.add("SparseCrossV2", [](const OpCall& call) {
    return joined_cross(crossed_columns(call, call.input_count() - 1),
                        scalar_operand(call[-1], "the separator"));
  });
}

}  // namespace trueshape::tensorflow

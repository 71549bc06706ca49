// Ops that parse serialized tf.train.Example records into sparse, dense and ragged features.
#include "core/base/elements.h"
#include "core/base/integers.h"
#include "core/ops/array/sparse.h"
#include "core/ops/core.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"
#include "io/containers/protobuf/example.h"

namespace trueshape::tensorflow {
namespace {

using ops::Tensors;
using Keys = std::vector<std::string>;

struct Feature {
  std::string key;
  DType dtype = DType::kUnknown;
  // Each record has a multiple of this many values, or exactly this many if the feature is fixed.
  int64_t unit = 1;
  bool is_fixed = false;
  // The index of the parser's input that holds a fixed feature's default values.
  int fallback = 0;
};

Tensor values_of(const protobuf::Example& record, const Feature& feature, const Tensors& in) {
  Tensor values = record.feature(feature.key, feature.dtype);
  if (!values && feature.is_fixed) {
    values = in[feature.fallback];
    if (values.size() == 0)
      fail(Code::kInputName, "an Example lacks the feature `{}`", feature.key);
  }
  if (feature.is_fixed ? values.size() != feature.unit : values.size() % feature.unit != 0) {
    fail(Code::kInputShape, "the feature `{}` of an Example has {}, not {}{}", feature.key,
         count_of(values.size(), "value"), feature.is_fixed ? "" : "a multiple of ", feature.unit);
  }
  return values;
}

// Returns two tensors for each feature: its values, and the row splits that divide them among the
// records.
Tensors parse_records(const std::vector<Feature>& features, const Tensors& in) {
  std::vector<protobuf::Example> records;
  for (const std::string& bytes : in[0].values<std::string>()) {
    records.emplace_back(Bytes(fmt::format("Example {}", records.size()), bytes, nullptr));
  }
  Tensors results;
  for (const Feature& feature : features) {
    Tensors rows;
    ops::Indices splits = {0};
    for (const protobuf::Example& record : records) {
      rows.push_back(values_of(record, feature, in));
      splits.push_back(splits.back() + (feature.is_fixed ? 1 : rows.back().size() / feature.unit));
    }
    Tensor values(feature.dtype, {splits.back(), feature.unit});
    for (size_t i = 0; i < rows.size(); ++i) {
      if (rows[i]) copy_elements(rows[i], 0, values, splits[i] * feature.unit, rows[i].size());
    }
    results.insert(results.end(), {values, ops::vector_of(splits)});
  }
  return results;
}

// Gathers the features of one op, so that each record is parsed once.
class Parser {
 public:
  explicit Parser(Value records) : inputs_{records} {
    ops::require_type(records, DType::kString, "the records");
    if (records.rank() != 0) require_rank(records, 1, "the records");
  }

  void add_lists(const Keys& keys, const std::vector<DType>& dtypes) {
    if (keys.size() != dtypes.size()) fail(Code::kInvalidOp, "each key must have one type");
    for (size_t i = 0; i < keys.size(); ++i) features_.push_back({keys[i], dtypes[i]});
  }

  // A first size of -1 means the length of the longest record, and `fallback` is then the padding.
  void add_dense(const std::string& key, const Extents& shape, Value fallback) {
    const bool is_fixed = shape.empty() || shape[0] >= 0;
    const int64_t unit = element_count(std::span(shape).subspan(is_fixed ? 0 : 1));
    if (!is_fixed && unit == 0) fail(Code::kInvalidOp, "the feature `{}` has no elements", key);
    if (is_fixed && product(fallback.shape()) != 0) {
      require_same_shape(fallback.graph(), fallback.shape(), to_shape(shape));
    }
    features_.push_back({key, fallback.dtype(), unit, is_fixed, static_cast<int>(inputs_.size())});
    inputs_.push_back(fallback);
  }

  // Returns the features in the order that they were added, each with values of shape [units,
  // unit].
  std::vector<ops::Ragged> parse() const {
    const Dim records = product(inputs_[0].shape());
    Types types;
    for (const Feature& feature : features_) {
      if (feature.dtype != DType::kFloat32 && feature.dtype != DType::kInt64 &&
          feature.dtype != DType::kString) {
        fail(Code::kInvalidOp, "the feature `{}` cannot be {}", feature.key, feature.dtype);
      }
      const Dim units = feature.is_fixed ? records : inputs_[0].graph().fresh_size();
      types.push_back({feature.dtype, Shape{units, feature.unit}});
      types.push_back({DType::kInt64, Shape{records + 1}});
    }
    const Values out =
        ops::routine("ParseExamples", inputs_, types, std::bind_front(parse_records, features_));
    std::vector<ops::Ragged> results;
    for (size_t i = 0; i < out.size(); i += 2) results.push_back({out[i], out[i + 1]});
    return results;
  }

 private:
  Values inputs_;
  std::vector<Feature> features_;
};

std::vector<Extents> dense_shapes(const OpCall& call, size_t count) {
  std::vector<Extents> shapes;
  for (const DeclaredShape& shape : call.shapes("dense_shapes")) {
    if (!shape) fail(Code::kInvalidOp, "a dense feature needs a rank");
    shapes.push_back(*shape);
  }
  if (shapes.size() != count) fail(Code::kInvalidOp, "each dense key must have one shape");
  return shapes;
}

Value dense_feature(const ops::Ragged& rows, const Extents& shape, Value fallback,
                    const Shape& batch) {
  if (shape.empty() || shape[0] >= 0)
    return ops::reshape(rows.values, joined({batch, to_shape(shape)}));
  const Value padded = ops::to_dense(rows, ops::reshape(fallback, {}));
  return ops::reshape(padded, joined({batch, {padded.dim(1)}, part_of(to_shape(shape), 1)}));
}

ops::Ragged list_feature(const ops::Ragged& rows) {
  return {ops::squeeze(rows.values, {1}), rows.splits};
}

// The last operands are the dense features' defaults. A scalar record gives results without a batch
// axis.
Values parse(const OpCall& call, const Keys& sparse, const Keys& dense, const Keys& ragged) {
  const Value records = call[0].is_opaque() ? with_rank(call[0], 1, DType::kString) : call[0];
  const std::vector<Extents> shapes = dense_shapes(call, dense.size());
  const std::vector<DType> split_types = call.dtypes("ragged_split_types");
  if (split_types.size() != ragged.size()) fail(Code::kInvalidOp, "each key must have one type");
  const auto fallback = [&](size_t i) { return call[static_cast<int>(i - dense.size())]; };
  Parser parser(records);
  parser.add_lists(sparse, call.dtypes("sparse_types"));
  for (size_t i = 0; i < dense.size(); ++i) parser.add_dense(dense[i], shapes[i], fallback(i));
  parser.add_lists(ragged, call.dtypes("ragged_value_types"));
  const std::vector<ops::Ragged> features = parser.parse();

  auto next = features.begin();
  Values results(3 * sparse.size());
  for (size_t i = 0; i < sparse.size(); ++i) {
    ops::Sparse x = ops::sparse_of(list_feature(*next++));
    if (records.rank() == 0) x = {ops::narrow(x.indices, 1, 1, 1), x.values, x.values.shape()};
    const Values parts = x.parts();
    for (size_t part = 0; part < parts.size(); ++part)
      results[part * sparse.size() + i] = parts[part];
  }
  for (size_t i = 0; i < dense.size(); ++i) {
    results.push_back(dense_feature(*next++, shapes[i], fallback(i), records.shape()));
  }
  for (size_t i = 0; i < ragged.size(); ++i) results.push_back(list_feature(next[i]).values);
  for (const DType dtype : split_types) {
    const Value splits = ops::cast(next++->splits, dtype);
    results.push_back(records.rank() == 0 ? ops::narrow(splits, 0, 0, 0) : splits);
  }
  return results;
}

Keys keys_in(const OpCall& call, int64_t first, int64_t count) {
  Keys keys;
  for (int64_t i = first; i < first + count; ++i) {
    const Value operand = call[static_cast<int>(i)];
    ops::require_type(operand, DType::kString, "the keys");
    const Tensor texts = require_constant(operand, "the keys");
    keys.insert(keys.end(), texts.values<std::string>().begin(), texts.values<std::string>().end());
  }
  return keys;
}

}  // namespace

void add_example_ops(OpTable& table) {
  table.add("ParseExampleV2", [](const OpCall& call) {
    return parse(call, keys_in(call, 2, 1), keys_in(call, 3, 1), keys_in(call, 4, 1));
  });
  table.add("ParseExample", [](const OpCall& call) {
    if (!call[0].is_opaque()) require_rank(call[0], 1, "the records");
    const auto sparse = std::ssize(call.dtypes("sparse_types"));
    return parse(call, keys_in(call, 2, sparse),
                 keys_in(call, 2 + sparse, std::ssize(call.dtypes("Tdense"))), {});
  });
  table.add("ParseSingleExample", [](const OpCall& call) {
    require_rank(call[0], 0, "the record");
    return parse(call, call.texts("sparse_keys"), call.texts("dense_keys"), {});
  });
}

}  // namespace trueshape::tensorflow

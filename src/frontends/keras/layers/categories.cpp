// CategoryEncoding, Discretization, Hashing and HashedCrossing.
#include "frontends/keras/layers/categories.h"

#include <algorithm>
#include <numeric>

#include "core/base/elements.h"
#include "core/ops/array/sets.h"
#include "core/ops/math/segment.h"
#include "core/ops/routine.h"
#include "core/ops/text/numerals.h"
#include "core/ops/text/text.h"
#include "frontends/keras/declarations.h"
#include "frontends/keras/layers/common.h"
#include "frontends/keras/literals.h"

namespace trueshape::keras {
namespace {

// Keras 3 counts along the second axis, which is the last unless there are more than two.
Value count_categories(const LayerCall& call, Value ids, int64_t depth, DType dtype) {
  const Operand& given = call.argument(1, "count_weights");
  Value weights =
      given.is_none() ? ops::scalar(call.graph(), dtype, 1) : tensor_of(call, given, dtype);
  if (ids.rank() == 0) ids = ops::expand_dims(ids, 0);
  if (ids.rank() > 2) {
    weights = ops::move_axis(ops::broadcast_to(weights, ids.shape()), 1, -1);
    ids = ops::move_axis(ids, 1, -1);
  }
  return ops::bincount(ids, weights, depth);
}

Value category_encoding(const LayerCall& call) {
  const int64_t depth = call.config.size("num_tokens");
  Value ids = call.raw_input();
  require_number(ids, "the input");
  if (!is_integer(ids.dtype())) ids = ops::cast(ids, DType::kInt32);
  if (!call.is_keras3()) ids = ops::checked_indices(ids, depth);
  return encode_categories(call, ids, depth, compute_dtype(call.layer()));
}

// For an adapted layer, Keras 2 saves a summary of the data instead of the boundaries. The summary
// has a row of ascending values, and a row of their counts.
std::vector<double> boundaries_of_summary(const LayerCall& call) {
  const Extents& shape = call.stored_shape("summary");
  if (shape.size() != 2 || shape[0] != 2 || shape[1] == 0) {
    fail(Code::kWeightMissing, "it has no boundaries: it was saved before `adapt` was called");
  }
  const std::vector<double> summary = load_all<double>(call.read_weight("summary"));
  const std::span<const double> values(summary.data(), shape[1]);
  const int64_t bins = call.config.size("num_bins");
  if (shape[1] < bins) return {values.begin(), values.end() - 1};
  std::vector<double> totals(shape[1]);
  std::partial_sum(summary.begin() + shape[1], summary.end(), totals.begin());
  std::vector<double> boundaries;
  for (int64_t bin = 1; bin < bins; ++bin) {
    const double wanted = totals.back() * static_cast<double>(bin) / static_cast<double>(bins);
    const size_t above =
        std::lower_bound(totals.begin(), totals.end() - 1, wanted) - totals.begin();
    const size_t below = std::max<size_t>(above, 1) - 1;
    const double share =
        above == below ? 0 : (wanted - totals[below]) / (totals[above] - totals[below]);
    boundaries.push_back(std::lerp(values[below], values[above], share));
  }
  return boundaries;
}

Value discretization(const LayerCall& call) {
  call.config.ignore({"num_bins", "epsilon"});
  const std::vector<double> boundaries =
      call.has_weight("summary") ? boundaries_of_summary(call)
                                 : load_all<double>(literal(call, call.config["bin_boundaries"]));
  const bool is_int32 = call.is_keras3() && output_mode_of(call) == "int";
  return encode_categories(call, ops::bucketize(call.raw_input(), boundaries),
                           std::ssize(boundaries) + 1,
                           is_int32 ? DType::kInt32 : compute_dtype(call.layer()));
}

Value hashing(const LayerCall& call) {
  const int64_t bins = call.config.size("num_bins");
  const Value x = call.raw_input();
  const Value keys = is_float(x.dtype()) ? ops::cast(x, DType::kInt64) : x;
  const Json& masked = call.config["mask_value"];
  const Value ids =
      masked.is_null() || bins == 1
          ? salted_hash(call, keys, bins)
          : ops::select(ops::equal(x, tensor_of(call, {.constant = masked}, x.dtype())), 0,
                        salted_hash(call, keys, bins - 1) + 1);
  return encode_categories(call, ids, bins, compute_dtype(call.layer()));
}

// Hashes as tf.sparse.cross_hashed does, where an integer is its own fingerprint.
Tensor cross_features(const ops::Tensors& features, int64_t bins) {
  constexpr uint64_t kFirstFingerprint = 0xDECAFCAFFE;
  Tensor ids(DType::kInt64, features.front().extents());
  for (int64_t i = 0; i < ids.size(); ++i) {
    uint64_t hash = kFirstFingerprint;
    for (const Tensor& feature : features) {
      hash = ops::join_fingerprints(hash, feature.dtype() == DType::kString
                                              ? ops::fingerprint(feature.data<std::string>()[i])
                                              : static_cast<uint64_t>(load<int64_t>(feature, i)));
    }
    store<uint64_t>(ids, i, hash % bins);
  }
  return ids;
}

Value hashed_crossing(const LayerCall& call) {
  const int64_t bins = call.config.size("num_bins");
  Values features;
  for (const MaskedValue& input : call.inputs()) {
    if (input.value.dtype() != DType::kString) require_integer(input.value, "a feature");
    features.push_back(input.value);
    require_same_shape(call.graph(), features.front().shape(), input.value.shape());
  }
  const Shape& shape = features.front().shape();
  if (shape.size() > 1) {
    call.graph().require_equal(shape.back(), 1, "it crosses {1} value of each sample, not {0}");
  }
  const Value ids =
      ops::routine("CrossFeatures", features, DType::kInt64, shape,
                   [bins](const ops::Tensors& in) { return cross_features(in, bins); });
  return encode_categories(call, ids, bins, compute_dtype(call.layer()));
}

// The layer keeps a summary of the data only if it was given no boundaries.
void discretization_weights(WeightSpecs& specs) {
  specs.statistics({"summary"}, specs.setting("bin_boundaries").is_null());
}

}  // namespace

Value one_hot_flags(Value ids, const Dim& depth) {
  return ops::equal(ops::expand_dims(ops::cast(ids, DType::kInt64), -1),
                    ops::iota(ids.graph(), depth, DType::kInt64));
}

std::string output_mode_of(const LayerCall& call) {
  const std::string mode = call.config.text("output_mode", "int");
  if (mode == "binary") return "multi_hot";
  if (mode == "tf-idf") return "tf_idf";
  for (const char* known : {"int", "one_hot", "multi_hot", "count", "tf_idf"}) {
    if (mode == known) return known;
  }
  call.config.reject("output_mode");
}

Value encode_categories(const LayerCall& call, Value ids, int64_t depth, DType dtype) {
  call.config.ignore({"sparse"});  // this changes only how the numbers are stored
  const std::string mode = output_mode_of(call);
  if (mode == "int") return ops::cast(ids, dtype);
  if (mode == "one_hot") {
    const bool is_column = ids.rank() > (call.is_keras3() ? 1 : 0) && ids.dim(-1) == 1;
    return ops::cast(one_hot_flags(is_column ? ops::squeeze(ids, {-1}) : ids, depth), dtype);
  }
  const Value counts = count_categories(call, ids, depth, dtype);
  return mode == "multi_hot" ? ops::minimum(counts, 1) : counts;
}

Value salted_hash(const LayerCall& call, Value x, int64_t buckets) {
  const Value text = x.dtype() == DType::kString ? x : ops::as_string(x);
  if (!call.config.has("salt")) return ops::hash_bucket(text, buckets);
  const std::vector<int64_t> salt = call.config.integers("salt");
  if (salt.empty() || salt.size() > 2) call.config.reject("salt");
  return ops::keyed_hash_bucket(
      text, buckets, {static_cast<uint64_t>(salt.front()), static_cast<uint64_t>(salt.back())});
}

LayerDefinitions category_layers() {
  static constexpr LayerDefinition kLayers[] = {
      {.names = "CategoryEncoding", .expand = category_encoding},
      {.names = "Discretization",
       .expand = discretization,
       .weights = discretization_weights,
       .versions = {.retired_settings = "trainable"}},
      {.names = "HashedCrossing", .expand = hashed_crossing},
      {.names = "Hashing", .expand = hashing},
  };
  return kLayers;
}

}  // namespace trueshape::keras

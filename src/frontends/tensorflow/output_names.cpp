#include "frontends/tensorflow/output_names.h"

#include <algorithm>

#include "core/base/integers.h"
#include "frontends/tensorflow/op_table.h"

namespace trueshape::tensorflow {
namespace {

struct Outputs {
  std::string_view ops;
  // "name*attribute" is a list, whose length is that attribute's value or number of types.
  std::string_view arguments;
};

// The ops that have more than one output argument.
constexpr Outputs kOutputs[] = {
    {"ApproxTopK TopK TopKV2", "values indices"},
    {"BlockLSTM BlockLSTMV2 LSTMBlockCell", "i cs f o ci co h"},
    {"BroadcastGradientArgs", "r0 r1"},
    {"CTCBeamSearchDecoder",
     "decoded_indices*top_paths decoded_values*top_paths decoded_shape*top_paths log_probability"},
    {"CTCGreedyDecoder", "decoded_indices decoded_values decoded_shape log_probability"},
    {"CTCLoss", "loss gradient"},
    {"CombinedNonMaxSuppression", "nmsed_boxes nmsed_scores nmsed_classes valid_detections"},
    {"DecodeWav", "audio sample_rate"},
    {"DenseToDenseSetOperation DenseToSparseSetOperation SparseToSparseSetOperation",
     "result_indices result_values result_shape"},
    {"FusedBatchNorm FusedBatchNormV2",
     "y batch_mean batch_variance reserve_space_1 reserve_space_2"},
    {"FusedBatchNormGrad FusedBatchNormGradV2",
     "x_backprop scale_backprop offset_backprop reserve_space_3 reserve_space_4"},
    {"FusedBatchNormGradV3",
     "x_backprop scale_backprop offset_backprop reserve_space_4 reserve_space_5"},
    {"FusedBatchNormV3",
     "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"},
    {"GRUBlockCell", "r u c h"},
    {"ListDiff", "out idx"},
    {"LogMatrixDeterminant", "sign log_abs_determinant"},
    {"LookupTableExport LookupTableExportV2", "keys values"},
    {"MaxPoolWithArgmax", "output argmax"},
    {"Merge RefMerge", "output value_index"},
    {"NonMaxSuppressionV4", "selected_indices valid_outputs"},
    {"NonMaxSuppressionV5", "selected_indices selected_scores valid_outputs"},
    {"ParseExample",
     "sparse_indices*Nsparse sparse_values*sparse_types sparse_shapes*Nsparse dense_values*Tdense"},
    {"ParseExampleV2",
     "sparse_indices*num_sparse sparse_values*sparse_types sparse_shapes*num_sparse "
     "dense_values*Tdense ragged_values*ragged_value_types ragged_row_splits*ragged_split_types"},
    {"ParseSingleExample",
     "sparse_indices*num_sparse sparse_values*sparse_types sparse_shapes*num_sparse "
     "dense_values*Tdense"},
    {"Qr", "q r"},
    {"RaggedGather", "output_nested_splits*OUTPUT_RAGGED_RANK output_dense_values"},
    {"RaggedRange", "rt_nested_splits rt_dense_values"},
    {"RaggedTensorToSparse", "sparse_indices sparse_values sparse_dense_shape"},
    {"SelfAdjointEigV2", "e v"},
    {"SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", "loss backprop"},
    {"SparseConcat SparseCross SparseCrossHashed SparseCrossV2 SparseSlice",
     "output_indices output_values output_shape"},
    {"SparseFillEmptyRows", "output_indices output_values empty_row_indicator reverse_index_map"},
    {"SparseReorder", "output_indices output_values"},
    {"SparseReshape", "output_indices output_shape"},
    {"StatelessRandomGetKeyCounter", "key counter"},
    {"StatelessRandomGetKeyCounterAlg", "key counter alg"},
    {"StringNGrams", "ngrams ngrams_splits"},
    {"StringSplit StringSplitV2", "indices values shape"},
    {"Svd", "s u v"},
    {"Switch RefSwitch", "output_false output_true"},
    {"TensorArrayConcatV3", "value lengths"},
    {"TensorArrayV3", "handle flow"},
    {"TensorListConcat TensorListConcatV2", "tensor lengths"},
    {"TensorListPopBack", "output_handle tensor"},
    {"UnicodeDecode", "row_splits char_values"},
    {"UnicodeDecodeWithOffsets", "row_splits char_values char_to_byte_starts"},
    {"Unique UniqueV2", "y idx"},
    {"UniqueWithCounts UniqueWithCountsV2", "y idx count"},
};

const std::unordered_map<std::string_view, std::vector<std::string_view>>& arguments_by_op() {
  static const auto table = [] {
    std::unordered_map<std::string_view, std::vector<std::string_view>> by_op;
    for (const auto& [ops, arguments] : kOutputs) {
      for (const std::string_view op : words_of(ops)) by_op[op] = words_of(arguments);
    }
    return by_op;
  }();
  return table;
}

int64_t list_length(const Attribute* length) {
  if (!length) return 0;
  return length->message().has("list") ? std::ssize(length->dtypes()) : length->integer();
}

}  // namespace

std::optional<int64_t> first_output_of(const NodeDef& node, std::string_view argument) {
  const auto found = arguments_by_op().find(node.op);
  if (found == arguments_by_op().end()) return 0;
  int64_t position = 0;
  for (const std::string_view declared : found->second) {
    const size_t star = declared.find('*');
    if (declared.substr(0, star) == argument) return position;
    const bool is_list = star != std::string_view::npos;
    position =
        checked_add(position, is_list ? list_length(node.find(declared.substr(star + 1))) : 1);
  }
  return std::nullopt;
}

std::optional<std::string> name_of_output(const NodeDef& node, int64_t position) {
  const auto found = arguments_by_op().find(node.op);
  if (found == arguments_by_op().end()) return std::nullopt;
  for (const std::string_view declared : found->second | std::views::reverse) {
    const std::string_view argument = declared.substr(0, declared.find('*'));
    const int64_t first = *first_output_of(node, argument);
    if (first <= position) return fmt::format("{}:{}", argument, position - first);
  }
  return std::nullopt;
}

}  // namespace trueshape::tensorflow

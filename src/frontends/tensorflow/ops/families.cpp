#include "frontends/tensorflow/ops/families.h"

namespace trueshape::tensorflow {

const OpTable& op_table() {
  static const OpTable all = [] {
    OpTable table;
    add_arithmetic_ops(table);
    add_audio_ops(table);
    add_block_ops(table);
    add_cast_ops(table);
    add_cell_ops(table);
    add_colour_ops(table);
    add_comparison_ops(table);
    add_convolution_ops(table);
    add_cross_ops(table);
    add_csv_ops(table);
    add_ctc_decoder_ops(table);
    add_detection_ops(table);
    add_example_ops(table);
    add_fill_ops(table);
    add_fused_ops(table);
    add_gradient_ops(table);
    add_identity_ops(table);
    add_image_file_ops(table);
    add_indexing_ops(table);
    add_join_ops(table);
    add_layer_ops(table);
    add_matrix_ops(table);
    add_pooling_ops(table);
    add_printing_ops(table);
    add_quantization_ops(table);
    add_ragged_ops(table);
    add_random_ops(table);
    add_reduction_ops(table);
    add_resize_ops(table);
    add_seeded_random_ops(table);
    add_segment_ops(table);
    add_set_ops(table);
    add_shape_ops(table);
    add_signal_ops(table);
    add_slice_ops(table);
    add_solver_ops(table);
    add_sparse_ops(table);
    add_special_function_ops(table);
    add_string_ops(table);
    add_token_ops(table);
    return table;
  }();
  return all;
}

}  // namespace trueshape::tensorflow

// The families of plain ops. Each is one file, which adds its expansions to the table.
#pragma once

#include "frontends/tensorflow/op_table.h"

namespace trueshape::tensorflow {

void add_arithmetic_ops(OpTable& table);
void add_audio_ops(OpTable& table);
void add_block_ops(OpTable& table);
void add_cast_ops(OpTable& table);
void add_cell_ops(OpTable& table);
void add_colour_ops(OpTable& table);
void add_comparison_ops(OpTable& table);
void add_convolution_ops(OpTable& table);
void add_cross_ops(OpTable& table);
void add_csv_ops(OpTable& table);
void add_ctc_decoder_ops(OpTable& table);
void add_detection_ops(OpTable& table);
void add_example_ops(OpTable& table);
void add_fill_ops(OpTable& table);
void add_fused_ops(OpTable& table);
void add_gradient_ops(OpTable& table);
void add_identity_ops(OpTable& table);
void add_image_file_ops(OpTable& table);
void add_indexing_ops(OpTable& table);
void add_join_ops(OpTable& table);
void add_layer_ops(OpTable& table);
void add_matrix_ops(OpTable& table);
void add_pooling_ops(OpTable& table);
void add_printing_ops(OpTable& table);
void add_quantization_ops(OpTable& table);
void add_ragged_ops(OpTable& table);
void add_random_ops(OpTable& table);
void add_reduction_ops(OpTable& table);
void add_resize_ops(OpTable& table);
void add_seeded_random_ops(OpTable& table);
void add_segment_ops(OpTable& table);
void add_set_ops(OpTable& table);
void add_shape_ops(OpTable& table);
void add_signal_ops(OpTable& table);
void add_slice_ops(OpTable& table);
void add_solver_ops(OpTable& table);
void add_sparse_ops(OpTable& table);
void add_special_function_ops(OpTable& table);
void add_string_ops(OpTable& table);
void add_token_ops(OpTable& table);

}  // namespace trueshape::tensorflow

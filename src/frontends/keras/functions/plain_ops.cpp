// Functions that only pass their arguments to one of TensorFlow's ops.
#include "frontends/keras/functions/function_table.h"
#include "frontends/tensorflow/op_table.h"

namespace trueshape::keras {
namespace {

struct PlainOp {
  std::string_view functions;
  std::string_view op;
  std::string_view operands;
};

constexpr auto kPlainOps = std::to_array<PlainOp>({
    {"angle", "Angle", "x"},
    {"band_part", "MatrixBandPart", "x num_lower num_upper"},
    {"Cholesky cholesky", "Cholesky", "x"},
    {"complex", "Complex", "real imag"},
    {"Det det", "MatrixDeterminant", "x"},
    {"diag", "MatrixDiag", "x"},
    {"Erfinv erfinv", "Erfinv", "x"},
    {"Full fill", "Fill", "shape value|fill_value"},
    {"imag", "Imag", "x"},
    {"image.hsv_to_rgb", "HSVToRGB", "x"},
    {"image.rgb_to_hsv", "RGBToHSV", "x"},
    {"Inv inv", "MatrixInverse", "x"},
    {"linspace", "LinSpace", "start stop num"},
    {"real", "Real", "x"},
    {"Scatter scatter_nd", "ScatterNd", "indices updates|values shape"},
    {"ScatterUpdate tensor_scatter_nd_update", "TensorScatterUpdate", "x indices updates"},
    {"SegmentSum unsorted_segment_sum", "UnsortedSegmentSum", "x segment_ids num_segments"},
    {"signal.fft", "FFT", "x"},
    {"signal.fft2d", "FFT2D", "x"},
    {"signal.ifft", "IFFT", "x"},
    {"Slice slice", "Slice", "x begin|start_indices size|shape"},
    {"tensor_scatter_nd_add", "TensorScatterAdd", "x indices updates"},
});

}  // namespace

void add_plain_op_functions(FunctionTable& table) {
  for (const PlainOp& plain : kPlainOps) {
    table.add(plain.functions, plain.operands, [&plain](const FunctionCall& call) {
      Values inputs;
      for (const std::string_view names : tensorflow::words_of(plain.operands)) {
        inputs.push_back(call[names.substr(0, names.find('|'))]);
      }
      return call.op(plain.op, inputs);
    });
  }
}

}  // namespace trueshape::keras

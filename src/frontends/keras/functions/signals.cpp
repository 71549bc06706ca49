// Frames and spectra of signals, which lie along the last axis.
#include <bit>
#include <numbers>

#include "core/ops/math/fourier.h"
#include "frontends/keras/functions/function_table.h"
#include "frontends/keras/layers/spectrogram.h"

namespace trueshape::keras {
namespace {

using namespace ops;

Value frames(const FunctionCall& call) {
  const Value x = call["x"];
  const int64_t length = call.config.size("sequence_length");
  const int64_t stride = call.config.size("sequence_stride");
  const Value starts = iota(call.graph(), max(floor_div(x.dim(-1) - length, stride) + 1, 0));
  return gather(
      x, expand_dims(starts * static_cast<double>(stride), 1) + iota(call.graph(), length), -1);
}

Result short_time_spectrum(const FunctionCall& call) {
  const auto [real, imaginary] = spectrum_of(call, call["x"], call.config.flag("center", true));
  return list_of({real, imaginary});
}

// TensorFlow's STFT gives complex numbers, and pads each frame at its end.
Value complex_short_time_spectrum(const FunctionCall& call) {
  const Value framed = frames(call);
  const int64_t width = framed.dim(-1).value();
  const int64_t length = call.config.size("fft_length", std::bit_ceil<uint64_t>(width));
  if (width < 2 || length < width) call.config.reject("fft_length");
  const Value phases =
      iota(call.graph(), width, framed.dtype()) * (2 * std::numbers::pi / (width - width % 2));
  const Value hann = 0.5 - 0.5 * unary(Unary::Function::kCos, phases);
  Shape after(framed.rank());
  after.back() = length - width;
  return fft(pad(framed * hann, Shape(framed.rank()), after));
}

}  // namespace

void add_signal_functions(FunctionTable& table) {
  constexpr std::string_view kFraming = "x sequence_length|frame_length sequence_stride|frame_step";
  table.add("ExtractSequences signal.frame", kFraming, frames);
  table.add("STFT", kFraming, short_time_spectrum);
  table.add("signal.stft", kFraming, complex_short_time_spectrum);
}

}  // namespace trueshape::keras

// MelSpectrogram and STFTSpectrogram. Both transforms are convolutions, so gradients flow through.
#include "frontends/keras/layers/spectrogram.h"

#include <cmath>
#include <numbers>

#include "core/base/elements.h"
#include "core/ops/nn/conv.h"
#include "frontends/keras/layers/common.h"
#include "frontends/keras/literals.h"

namespace trueshape::keras {
namespace {

using std::numbers::pi;

// The window, in the middle of `length` samples.
std::vector<double> window_of(const LayerCall& call, int64_t length) {
  const int64_t width = call.config.size("sequence_length", length);
  const Json& window = call.config["window"];
  if (width > length) call.config.reject("sequence_length");
  if (window.is_null()) return std::vector<double>(length, 1);
  std::vector<double> weights;
  if (window == Json("hann") || window == Json("hamming")) {
    const double level = window == Json("hann") ? 0.5 : 0.54;
    // TensorFlow's periodic window of an odd width is the symmetric one.
    const auto period = static_cast<double>(width - width % 2);
    for (int64_t i = 0; i < width; ++i) {
      weights.push_back(width == 1 ? 1 : level - (1 - level) * std::cos(2 * pi * i / period));
    }
  } else if (window.is_array()) {
    weights = load_all<double>(literal(call, window));
  }
  if (std::ssize(weights) != width) call.config.reject("window");
  weights.insert(weights.begin(), (length - width) / 2, 0);
  weights.resize(length);
  return weights;
}

// [samples, 1, 2 * frequencies]: the windowed cosines, then the negated sines.
StoredTensor fourier_kernel(std::vector<double> window, DType dtype) {
  const int64_t length = std::ssize(window);
  const int64_t bins = length / 2 + 1;
  const Extents extents = {length, 1, 2 * bins};
  return {dtype, extents, [=, window = std::move(window)] {
            std::vector<Complex> roots(length);
            for (int64_t i = 0; i < length; ++i) roots[i] = std::polar(1.0, -2 * pi * i / length);
            Tensor kernel(dtype, extents);
            for (int64_t sample = 0; sample < length; ++sample) {
              for (int64_t bin = 0; bin < bins; ++bin) {
                const Complex weight = roots[sample * bin % length] * window[sample];
                store(kernel, 2 * bins * sample + bin, weight.real());
                store(kernel, 2 * bins * sample + bins + bin, weight.imag());
              }
            }
            return kernel;
          }};
}

// [frequencies, bands]: triangles that are evenly spaced on the mel scale.
Value mel_filters(const LayerCall& call, Value spectrum) {
  const auto mel = [](Value hertz) { return ops::log(hertz / 700 + 1); };
  const auto hertz = [&](double value) {
    return ops::scalar(call.graph(), DType::kFloat64, value);
  };
  const auto counting = [&](const Dim& count) {
    return ops::iota(call.graph(), count, DType::kFloat64);
  };
  const double nyquist = call.config.number("sampling_rate") / 2;
  const int64_t bands = call.config.size("num_mel_bins");
  const Dim bins = spectrum.dim(-1);
  const Value low = mel(hertz(call.config.number("min_freq")));
  const Value step = (mel(hertz(call.config.number("max_freq", nyquist))) - low) / (bands + 1.0);
  const Value places = (mel(counting(bins) * (nyquist / (bins.value() - 1.0))) - low) / step;
  const Value weights = ops::relu(1 - ops::abs(ops::expand_dims(places, 1) - counting(bands) - 1));
  return ops::cast(weights, spectrum.dtype());
}

Value mel_spectrogram(const LayerCall& call) {
  call.config.ignore({"top_db", "min_power", "ref_power"});
  const DType dtype = call.dtype() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  const auto [real, imaginary] = spectrum_of(call, ops::cast(call.raw_input(), dtype), true);
  Value x = ops::square(real) + ops::square(imaginary);
  const double exponent = call.config.number("mag_exp", 2) / 2;
  if (exponent != 1) x = ops::pow(x, ops::scalar_like(x, exponent));
  x = ops::matmul(x, mel_filters(call, x));
  if (call.config.flag("power_to_db")) {
    const double least = call.config.number("min_power");
    const double reference = std::max(std::abs(call.config.number("ref_power")), least);
    x = ops::log(ops::maximum(x, least) / reference) * (10 * std::numbers::log10e);
    const Value loudest = ops::reduce(ops::Reduce::Function::kMax, x, ops::all_axes(x));
    x = ops::maximum(x, loudest - call.config.number("top_db"));
  }
  return ops::cast(ops::move_axis(x, -1, -2), call.dtype());
}

// Computes the output that "mode" asks for. Both parts are [signals, frames, frequencies].
Value in_mode(const LayerCall& call, Value real, Value imaginary) {
  const std::string mode = call.config.text("mode");
  if (!real || !imaginary) return real ? real : imaginary;
  if (mode == "angle") return ops::binary(ops::Binary::Function::kAtan2, imaginary, real);
  if (mode == "stft") return ops::concat({real, imaginary}, -1);
  const Value power = ops::square(real) + ops::square(imaginary);
  if (mode == "psd") {
    return power + ops::pad(ops::slice(power, -1, {1, -1}), {0, 0, 1}, {0, 0, 1});
  }
  const Value magnitude = ops::sqrt(ops::maximum(power, kEpsilon));
  if (mode != "magnitude" && mode != "log") call.config.reject("mode");
  return mode == "log" ? ops::log(magnitude) : magnitude;
}

// The layer's kernels are stored weights, which already include the window and the scaling.
Value stft_spectrogram(const LayerCall& call) {
  call.config.ignore({"window", "periodic", "scaling", "fft_length"});
  const bool channels_first = is_channels_first(call);
  Value x = with_rank(call.float_input(), 3);
  if (!channels_first) x = ops::to_channels_first(x);
  const Value signals = ops::reshape(x, {x.dim(0) * x.dim(1), x.dim(2), 1});
  const int64_t length = call.config.size("frame_length");
  ops::Windows windows = windows_of(call, {length});
  windows.front().stride = call.config.size("frame_step", length / 2);
  const auto part = [&](std::string_view name) {
    if (!call.has_weight(name)) return Value();
    const Extents& stored = call.stored_shape(name);
    return ops::conv(signals, call.weight(name, {length, 1, stored.empty() ? 0 : stored.back()}),
                     windows);
  };
  const Value real = part("real_kernel");
  Value y = in_mode(call, real, part("imag_kernel"));
  y = ops::reshape(y, {x.dim(0), x.dim(1), y.dim(1), y.dim(2)});
  if (call.config.flag("expand_dims")) return channels_first ? y : ops::to_channels_last(y);
  y = ops::reshape(ops::move_axis(y, 2, 1), {y.dim(0), y.dim(2), y.dim(1) * y.dim(3)});
  return channels_first ? ops::to_channels_first(y) : y;
}

void stft_weights(WeightSpecs& specs) {
  const Json& mode = specs.setting("mode");
  specs.learnt("real_kernel", mode != Json("imag")).learnt("imag_kernel", mode != Json("real"));
}

}  // namespace

Spectrum spectrum_of(const LayerCall& call, Value x, bool centred) {
  constexpr int64_t kLongest = 1 << 14;  // at this length the kernel takes 1 GiB
  const int64_t length = call.config.size("fft_length");
  if (length > kLongest) call.config.reject("fft_length");
  require_min_rank(x, 1, "the input");
  Shape shape(x.shape().begin(), x.shape().end() - 1);
  x = ops::reshape(x, {product(shape), x.dim(-1), 1});
  if (centred) x = ops::mirror_pad(x, {0, length / 2, 0}, {0, length / 2, 0}, false);
  const Value kernel =
      ops::constant(call.graph(), fourier_kernel(window_of(call, length), x.dtype()));
  const Value y = ops::conv(x, kernel, {{.stride = call.config.size("sequence_stride")}});
  shape.insert(shape.end(), {y.dim(1), y.dim(2)});
  const Values parts = ops::split_evenly(ops::reshape(y, shape), -1, 2);
  return {parts[0], parts[1]};
}

LayerDefinitions spectrogram_layers() {
  static constexpr LayerDefinition kLayers[] = {
      {.names = "MelSpectrogram",
       .expand = mel_spectrogram,
       .versions = {.only_in = Generation::kKeras3}},
      {.names = "STFTSpectrogram",
       .expand = stft_spectrogram,
       .weights = stft_weights,
       .versions = {.only_in = Generation::kKeras3}},
  };
  return kLayers;
}

}  // namespace trueshape::keras

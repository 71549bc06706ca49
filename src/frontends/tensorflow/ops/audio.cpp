// The front end of TensorFlow's speech models: WAV files, spectrograms and cepstra.
#include <bit>
#include <cmath>
#include <numbers>

#include "core/base/elements.h"
#include "core/ops/array/bitcast.h"
#include "core/ops/core.h"
#include "core/ops/math/fourier.h"
#include "core/ops/routine.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"
#include "io/containers/wav.h"

namespace trueshape::tensorflow {
namespace {

using ops::Tensors;

// These limits stop a file from asking for gigabytes of tables.
constexpr int64_t kWidestWindow = 1 << 22;
constexpr int64_t kMostBands = 1 << 12;

int64_t bounded_attribute(const OpCall& call, std::string_view name, int64_t fallback,
                          Interval allowed) {
  const int64_t value = call.integer(name, fallback);
  if (value < allowed.low || value > allowed.high) {
    fail(Code::kInvalidOp, "`{}` cannot be {}", name, value);
  }
  return value;
}

// Crops or pads the audio. Added channels repeat the last channel, and added samples are silent.
Tensor fit_samples(const Tensor& samples, int64_t count, int64_t channels) {
  const int64_t had = samples.extent(1);
  Tensor result(DType::kFloat32,
                {count < 0 ? samples.extent(0) : count, channels < 0 ? had : channels});
  auto* out = result.mutable_data<float>();
  for (int64_t i = 0; i < std::min(samples.extent(0), result.extent(0)); ++i) {
    for (int64_t channel = 0; channel < result.extent(1); ++channel) {
      *out++ = samples.data<float>()[i * had + std::min(channel, had - 1)];
    }
  }
  return result;
}

Values decode_audio(const OpCall& call) {
  const Value contents = with_rank(call[0], 0, DType::kString);
  ops::require_type(contents, DType::kString, "the contents");
  const int64_t count = bounded_attribute(call, "desired_samples", -1, {-1, INT32_MAX});
  const int64_t channels = bounded_attribute(call, "desired_channels", -1, {-1, INT32_MAX});
  const auto size = [&](int64_t wanted) { return wanted < 0 ? call.graph().fresh_size() : wanted; };
  const Types types = {{DType::kFloat32, Shape{size(count), size(channels)}},
                       {DType::kInt32, Shape{}}};
  return ops::routine("DecodeWav", {contents}, types, [=](const Tensors& in) {
    const Audio audio = decode_wav({"the encoded sound", *in[0].data<std::string>(), nullptr});
    return Tensors{fit_samples(audio.samples, count, channels),
                   make_integers(DType::kInt32, {}, {audio.rate})};
  });
}

Value samples_operand(Value x) {
  x = with_rank(x, 2);
  ops::require_type(x, DType::kFloat32, "the samples");
  return x;
}

Value rate_operand(Value x) {
  ops::require_type(x, DType::kInt32, "the sample rate");
  return scalar_operand(x, "the sample rate");
}

Value encode_audio(const OpCall& call) {
  return ops::routine("EncodeWav", {samples_operand(call[0]), rate_operand(call[1])},
                      DType::kString, {}, [](const Tensors& in) {
                        return make_strings({}, {encode_wav({in[0], load<int64_t>(in[1])})});
                      });
}

Tensor hann_window(int64_t size) {
  Tensor window(DType::kFloat32, {size});
  for (int64_t i = 0; i < size; ++i) {
    store(window, i, 0.5 - 0.5 * std::cos(2 * std::numbers::pi * i / size));
  }
  return window;
}

// [samples, channels] to [channels, frames, bins].
Value spectrogram(const OpCall& call) {
  Graph& graph = call.graph();
  const Value samples = samples_operand(call[0]);
  const int64_t size = bounded_attribute(call, "window_size", 0, {2, kWidestWindow});
  const int64_t stride = bounded_attribute(call, "stride", 0, {1, INT32_MAX});
  const Dim frames = max(floor_div(samples.dim(0) - size, stride) + 1, 0);
  const Value starts = ops::iota(graph, frames) * static_cast<double>(stride);
  const Value positions = ops::expand_dims(starts, 1) + ops::iota(graph, size);
  const Value windows = ops::gather(ops::transpose(samples, {1, 0}), positions, 1) *
                        ops::constant(graph, hann_window(size));
  const auto length = static_cast<int64_t>(std::bit_ceil<uint64_t>(size));
  const Value spectrum = ops::fft(ops::pad(windows, {0, 0, 0}, {0, 0, length - size}));
  const Value power =
      ops::square(ops::real_part(spectrum)) + ops::square(ops::imaginary_part(spectrum));
  return call.flag("magnitude_squared") ? power : ops::sqrt(power);
}

struct MelBands {
  int64_t count = 0;
  double lowest = 0;
  double highest = 0;
};

double mel_of(double hertz) { return 1127 * std::log1p(hertz / 700); }

// [bins, bands]: triangles that are evenly spaced in mels, each reaching its neighbours' peaks.
Tensor mel_weights(const MelBands& bands, int64_t bins, int64_t rate) {
  const double bin_width = 0.5 * static_cast<double>(rate) / static_cast<double>(bins - 1);
  if (rate < 1 || bands.highest / bin_width >= static_cast<double>(bins)) {
    fail(Code::kInvalidOp, "a sample rate of {} Hz does not reach {} Hz", rate, bands.highest);
  }
  const double spacing = (mel_of(bands.highest) - mel_of(bands.lowest)) / (bands.count + 1);
  Tensor weights(DType::kFloat32, {bins, bands.count});
  const auto last = static_cast<int64_t>(bands.highest / bin_width);
  for (auto bin = static_cast<int64_t>(1.5 + bands.lowest / bin_width); bin <= last; ++bin) {
    const double place = (mel_of(bin * bin_width) - mel_of(bands.lowest)) / spacing - 1;
    const auto below = static_cast<int64_t>(std::floor(place));
    for (const int64_t band : {below, below + 1}) {
      if (band < 0 || band >= bands.count) continue;
      store(weights, bin * bands.count + band, 1 - std::abs(place - static_cast<double>(band)));
    }
  }
  return weights;
}

Tensor cosine_basis(int64_t bands, int64_t coefficients) {
  Tensor basis(DType::kFloat32, {bands, coefficients});
  for (int64_t band = 0; band < bands; ++band) {
    for (int64_t i = 0; i < coefficients; ++i) {
      const double angle = std::numbers::pi * i * (band + 0.5) / bands;
      store(basis, band * coefficients + i, std::sqrt(2.0 / bands) * std::cos(angle));
    }
  }
  return basis;
}

Value cepstrum(const OpCall& call) {
  constexpr double kQuietest = 1e-12;
  Graph& graph = call.graph();
  const Value power = with_rank(call[0], 3);
  ops::require_type(power, DType::kFloat32, "the spectrogram");
  graph.require_at_least(power.dim(2), 2, "a spectrogram cannot have {0} bins");
  const MelBands bands = {bounded_attribute(call, "filterbank_channel_count", 40, {1, kMostBands}),
                          call.real("lower_frequency_limit", 20),
                          call.real("upper_frequency_limit", 4000)};
  const int64_t coefficients =
      bounded_attribute(call, "dct_coefficient_count", 13, {1, bands.count});
  const bool is_range = bands.lowest >= 0 && bands.lowest < bands.highest;
  if (!is_range)
    fail(Code::kInvalidOp, "there are no bands from {} to {} Hz", bands.lowest, bands.highest);
  const Value weights =
      ops::routine("MelWeights", {ops::size_scalar(graph, power.dim(2)), rate_operand(call[1])},
                   DType::kFloat32, {power.dim(2), bands.count}, [=](const Tensors& in) {
                     return mel_weights(bands, load<int64_t>(in[0]), load<int64_t>(in[1]));
                   });
  const Value levels = ops::log(ops::maximum(ops::matmul(ops::sqrt(power), weights), kQuietest));
  return ops::matmul(levels, ops::constant(graph, cosine_basis(bands.count, coefficients)));
}

}  // namespace

void add_audio_ops(OpTable& table) {
  table.add("DecodeWav", decode_audio);
  table.add("EncodeWav", encode_audio);
  table.add("AudioSpectrogram", spectrogram);
  table.add("Mfcc", cepstrum);
}

}  // namespace trueshape::tensorflow

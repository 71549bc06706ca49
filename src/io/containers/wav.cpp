#include "io/containers/wav.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

namespace trueshape {
namespace {

constexpr uint16_t kPcm = 1;
constexpr uint16_t kBits = 16;
constexpr float kFullScale = 1 << (kBits - 1);

// The contents of the `fmt ` chunk.
struct FormatChunk {
  uint16_t encoding = kPcm;
  uint16_t channels = 0;
  uint32_t rate = 0;
  uint32_t bytes_per_second = 0;
  uint16_t bytes_per_frame = 0;
  uint16_t bits = kBits;
};

FormatChunk read_format(const Bytes& chunk) {
  const auto format = ByteReader(chunk).read<FormatChunk>();
  if (format.encoding != kPcm || format.bits != kBits) {
    chunk.fail("only 16-bit PCM can be read, not encoding {} with {} bits", format.encoding,
               format.bits);
  }
  if (format.channels == 0 || format.bytes_per_frame != format.channels * sizeof(int16_t) ||
      format.bytes_per_second != uint64_t{format.bytes_per_frame} * format.rate) {
    chunk.fail("the sizes in its header contradict each other");
  }
  return format;
}

Audio read_samples(const Bytes& chunk, const FormatChunk& format) {
  const auto frames = static_cast<int64_t>(chunk.size() / format.bytes_per_frame);
  Audio audio = {Tensor(DType::kFloat32, {frames, format.channels}), format.rate};
  ByteReader reader(chunk);
  for (float& sample : audio.samples.mutable_values<float>()) {
    sample = static_cast<float>(reader.read<int16_t>()) / kFullScale;
  }
  return audio;
}

}  // namespace

Audio decode_wav(const Bytes& file) {
  if (file.size() < 12 || !file.view().starts_with("RIFF") || file.view().substr(8, 4) != "WAVE") {
    file.fail("not a WAV file");
  }
  std::optional<FormatChunk> format;
  for (ByteReader reader(file, 12); reader.remaining() > 0;) {
    const std::string_view name = reader.text(4);
    const Bytes chunk = reader.take(reader.read<uint32_t>());
    if (name == "fmt ") format = read_format(chunk);
    if (name == "data" && format) return read_samples(chunk, *format);
    reader.skip(std::min<uint64_t>(chunk.size() % 2, reader.remaining()));
  }
  file.fail("it has no format, or no samples after it");
}

std::string encode_wav(const Audio& audio) {
  constexpr uint32_t kHeaderAfterSize = 36;
  constexpr int64_t kMostBytes = std::numeric_limits<uint32_t>::max() - kHeaderAfterSize;
  const int64_t frame = audio.samples.extent(1) * kBits / 8;
  const int64_t bytes = audio.samples.size() * kBits / 8;
  if (frame < 1 || frame > std::numeric_limits<uint16_t>::max() || audio.rate < 1 ||
      std::max(bytes, frame * audio.rate) > kMostBytes) {
    fail(Code::kInvalidOp, "a WAV file cannot hold samples {} at {} Hz", audio.samples.extents(),
         audio.rate);
  }
  std::string file = "RIFF";
  append_number<uint32_t>(file, kHeaderAfterSize + bytes);
  file += "WAVEfmt ";
  append_number<uint32_t>(file, sizeof(FormatChunk));
  append_number(file, FormatChunk{.channels = static_cast<uint16_t>(audio.samples.extent(1)),
                                  .rate = static_cast<uint32_t>(audio.rate),
                                  .bytes_per_second = static_cast<uint32_t>(frame * audio.rate),
                                  .bytes_per_frame = static_cast<uint16_t>(frame)});
  file += "data";
  append_number<uint32_t>(file, bytes);
  for (const float sample : audio.samples.values<float>()) {
    const float level = std::isnan(sample) ? 0 : std::round(sample * kFullScale);
    append_number(file, static_cast<int16_t>(std::clamp(level, -kFullScale, kFullScale - 1)));
  }
  return file;
}

}  // namespace trueshape

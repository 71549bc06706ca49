#include <array>
#include <cmath>

#include "core/base/elements.h"
#include "io/containers/image/image.h"
#include "io/data/fitters.h"
#include "io/data/pixels.h"

namespace trueshape::data {
namespace {

// How a model wants its picture. Sizes may be kFree.
struct Frame {
  enum class Order : uint8_t { kChannelsLast, kChannelsFirst, kNoChannels, kFlat };

  Order order = Order::kChannelsLast;
  bool has_batch = true;
  int64_t height = kFree;
  int64_t width = kFree;
  int64_t channels = kFree;
};
using Order = Frame::Order;

bool is_channel_count(int64_t size) { return size >= 1 && size <= 4; }

// 784 is a grey square of 28, and 3072 a coloured one of 32.
std::optional<Frame> flat_frame(int64_t size) {
  constexpr int64_t kSmallestSide = 8;
  for (const int64_t channels : {1, 3}) {
    const int64_t side = std::sqrt(std::max<int64_t>(size, 0) / channels);
    if (side >= kSmallestSide && side * side * channels == size) {
      return Frame{Order::kFlat, true, side, side, channels};
    }
  }
  return std::nullopt;
}

std::optional<Frame> frame_of(const Extents& s) {
  if (s.size() == 4) {
    if (is_channel_count(s[1]) && !is_channel_count(s[3]) && (s[3] != kFree || s[2] == kFree)) {
      return Frame{Order::kChannelsFirst, true, s[2], s[3], s[1]};
    }
    if (s[3] <= 4) return Frame{Order::kChannelsLast, true, s[1], s[2], s[3]};
  } else if (s.size() == 3) {
    if (is_channel_count(s[2])) return Frame{Order::kChannelsLast, false, s[0], s[1], s[2]};
    if (s[0] == 3 || s[0] == 4) return Frame{Order::kChannelsFirst, false, s[1], s[2], s[0]};
    if (s[2] == kFree && s[0] != 1) return Frame{Order::kChannelsLast, false, s[0], s[1], kFree};
    return Frame{Order::kNoChannels, true, s[1], s[2], 1};
  } else if (s.size() == 2) {
    if (s[0] > 1 || s == Extents{kFree, kFree})
      return Frame{Order::kNoChannels, false, s[0], s[1], 1};
    return flat_frame(s[1]);
  }
  return std::nullopt;
}

Frame require_frame(const Item& item, const TensorSpec& wanted) {
  if (!wanted.shape) return {};
  const Extents sizes = sizes_of(wanted.shape);
  const std::optional<Frame> frame = frame_of(sizes);
  if (!frame || std::ranges::count(sizes, 0) > 0) {
    fail_with_cause(item.source, Code::kInputShape,
                    "{} is an image, but `{}` takes {}, which is not the shape of one", item.source,
                    wanted.name, to_string(wanted.shape));
  }
  return *frame;
}

Tensor lay_out(const Tensor& pixels, const Frame& frame) {
  const Tensor ordered = frame.order == Order::kChannelsFirst ? to_channels_first(pixels) : pixels;
  Extents extents = frame.order == Order::kFlat ? Extents{ordered.size()} : ordered.extents();
  if (frame.order == Order::kNoChannels) extents.pop_back();
  if (frame.has_batch) extents.insert(extents.begin(), 1);
  return ordered.reshaped(extents);
}

void rescale(Tensor& pixels, double white, const PixelScale& scale, bool to_whole_numbers) {
  for (float& value : pixels.mutable_values<float>()) {
    const double scaled = scale.low + value * (scale.high - scale.low) / white;
    value = to_whole_numbers ? std::round(scaled) : scaled;
  }
}

std::string_view name_of_channels(int64_t channels) {
  static constexpr std::array<std::string_view, 4> kNames = {"grey", "grey and alpha", "RGB",
                                                             "RGBA"};
  return kNames[channels - 1];
}

}  // namespace

FittedTensor fit_image(const Item& item, const TensorSpec& wanted, const PixelScale& scale) {
  const Frame frame = require_frame(item, wanted);
  const ImageHeader header = read_image_header(item.file);
  std::vector<std::string> steps = {fmt::format("{} x {} {} {}", header.height, header.width,
                                                name_of_channels(header.channels),
                                                name_of(header.format))};

  const bool is_deep = header.bits == 16;
  Tensor pixels = decode_image(item.file, {.dtype = is_deep ? DType::kUInt16 : DType::kUInt8});
  if (header.orientation != 1) {
    pixels = turn_upright(pixels, header.orientation);
    steps.emplace_back("turned upright");
  }
  if (frame.channels != kFree && frame.channels != header.channels) {
    pixels = convert_channels(pixels, frame.channels);
    steps.push_back(fmt::format("made {}", name_of_channels(frame.channels)));
  }
  const int64_t height = frame.height == kFree ? pixels.extent(0) : frame.height;
  const int64_t width = frame.width == kFree ? pixels.extent(1) : frame.width;
  if (height != pixels.extent(0) || width != pixels.extent(1)) {
    steps.push_back(fmt::format("resized to {} x {}", height, width));
  }
  pixels = resize_bilinear(pixels, height, width);

  const double white = is_deep ? 65535 : 255;
  const bool keeps_depth = wanted.dtype == DType::kUInt16 && scale == PixelScale();
  const PixelScale range = keeps_depth ? PixelScale{0, white} : scale;
  rescale(pixels, white, range, is_integer(wanted.dtype));
  const Tensor tensor = fit_dtype(lay_out(pixels, frame), wanted, item.source);
  return {tensor, fmt::format("{}: {}, given to `{}` as {} {} from {} to {}", item.source,
                              fmt::join(steps, ", "), wanted.name, tensor.dtype(), tensor.extents(),
                              range.low, range.high)};
}

}  // namespace trueshape::data

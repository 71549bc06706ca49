#include "io/containers/image/image.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/base/tensor_access.h"
#include "io/containers/image/codecs.h"

namespace trueshape {
namespace {

ImageFormat require_format(const Bytes& file) {
  const std::optional<ImageFormat> format = image_format_of(file.view());
  if (!format) file.fail("not a PNG, JPEG, GIF, BMP or WebP image");
  return *format;
}

template <class T>
void convert_pixels(const Tensor& from, Tensor& to) {
  const int64_t had = from.extent(-1);
  const int64_t has = to.extent(-1);
  T* out = to.mutable_data<T>();
  for (const T* in = from.data<T>(); in != from.data<T>() + from.size(); in += had, out += has) {
    if (has < 3) {
      out[0] = had < 3 ? in[0] : (299 * in[0] + 587 * in[1] + 114 * in[2] + 500) / 1000;
    } else {
      for (int c = 0; c < 3; ++c) out[c] = in[had < 3 ? 0 : c];
    }
    if (has % 2 == 0) out[has - 1] = had % 2 == 0 ? in[had - 1] : std::numeric_limits<T>::max();
  }
}

Tensor widen_to_16_bits(const Tensor& pixels) {
  Tensor wide = TensorAccess::uninitialized(DType::kUInt16, pixels.extents());
  std::ranges::transform(pixels.values<uint8_t>(), wide.mutable_data<uint16_t>(),
                         [](uint8_t value) { return value * 0x101; });
  return wide;
}

Tensor first_frame(const Bytes& file) {
  const Tensor frames = decode_frames(file, 1);
  return frames.reshaped({frames.extent(1), frames.extent(2), frames.extent(3)});
}

}  // namespace

std::string_view name_of(ImageFormat format) {
  static constexpr std::array<std::string_view, 5> kNames = {"PNG", "JPEG", "GIF", "BMP", "WebP"};
  return kNames[static_cast<size_t>(format)];
}

std::optional<ImageFormat> image_format_of(std::string_view contents) {
  if (contents.starts_with("\x89PNG")) return ImageFormat::kPng;
  if (contents.starts_with("\xff\xd8\xff")) return ImageFormat::kJpeg;
  if (contents.starts_with("GIF87a") || contents.starts_with("GIF89a")) return ImageFormat::kGif;
  // A CSV file may start with "BMI", but has no zero byte where a bitmap stores its header's size.
  if (contents.starts_with("BM") && contents.size() > 17 && contents[17] == 0) {
    return ImageFormat::kBmp;
  }
  if (contents.starts_with("RIFF") && contents.size() >= 12 && contents.substr(8, 4) == "WEBP") {
    return ImageFormat::kWebP;
  }
  return std::nullopt;
}

bool has_frames(ImageFormat format) {
  return format == ImageFormat::kGif || format == ImageFormat::kWebP;
}

ImageHeader read_image_header(const Bytes& file) {
  static constexpr std::array kReaders = {image::read_png_header, image::read_jpeg_header,
                                          image::read_gif_header, image::read_bmp_header,
                                          image::read_webp_header};
  return kReaders[static_cast<size_t>(require_format(file))](file);
}

Tensor decode_image(const Bytes& file, const ImageOptions& options) {
  if (options.channels < 0 || options.channels > 4) {
    fail(Code::kInvalidOp, "an image has 1 to 4 channels, not {}", options.channels);
  }
  const ImageFormat format = require_format(file);
  Tensor pixels = format == ImageFormat::kPng    ? image::decode_png(file, options)
                  : format == ImageFormat::kJpeg ? image::decode_jpeg(file, options)
                  : has_frames(format)           ? first_frame(file)
                                                 : image::decode_bmp(file);
  if (options.channels != 0) pixels = convert_channels(pixels, options.channels);
  const bool is_too_narrow = options.dtype == DType::kUInt16 && pixels.dtype() == DType::kUInt8;
  return is_too_narrow ? widen_to_16_bits(pixels) : pixels;
}

Tensor decode_frames(const Bytes& file, int64_t most_frames) {
  return require_format(file) == ImageFormat::kWebP ? image::decode_webp(file, most_frames)
                                                    : image::decode_gif(file, most_frames);
}

Tensor convert_channels(const Tensor& pixels, int channels) {
  if (pixels.extent(-1) == channels) return pixels;
  Extents extents = pixels.extents();
  extents.back() = channels;
  Tensor converted = TensorAccess::uninitialized(pixels.dtype(), extents);
  (pixels.dtype() == DType::kUInt8 ? convert_pixels<uint8_t> : convert_pixels<uint16_t>)(pixels,
                                                                                         converted);
  return converted;
}

namespace image {

Tensor allocate_pixels(const Bytes& file, DType dtype, const Extents& extents) {
  constexpr double kMostPixels = 1 << 29;
  // A blank PNG of one bit a pixel holds this many pixels in each byte. Only WebP holds more: a
  // blank WebP of any size takes a few bytes, so it may always have as many pixels as a large
  // photograph.
  constexpr double kMostPixelsPerByte = 8 * 1032;
  const double always_allowed = image_format_of(file.view()) == ImageFormat::kWebP ? 1 << 25 : 0;
  double pixels = 1;
  for (size_t axis = 0; axis + 1 < extents.size(); ++axis) pixels *= extents[axis];
  if (pixels == 0 ||
      pixels > std::clamp(kMostPixelsPerByte * file.size(), always_allowed, kMostPixels)) {
    file.fail("corrupt or past a limit: {} bytes declare an image of shape {}", file.size(),
              extents);
  }
  return TensorAccess::uninitialized(dtype, extents);
}

int exif_orientation(std::string_view tiff) {
  constexpr uint64_t kOrientationTag = 0x112;
  constexpr uint64_t kEntrySize = 12;
  const auto number = [&](uint64_t at, uint64_t width) {
    uint64_t value = 0;
    for (uint64_t i = 0; i < width && at + width <= tiff.size(); ++i) {
      value = value << 8 | static_cast<uint8_t>(tiff[at + (tiff[0] == 'M' ? i : width - 1 - i)]);
    }
    return value;
  };
  const uint64_t directory = number(4, 4);
  for (uint64_t i = 0; i < number(directory, 2); ++i) {
    const uint64_t entry = directory + 2 + i * kEntrySize;
    const uint64_t value = number(entry + 8, 2);
    if (number(entry, 2) == kOrientationTag && value >= 1 && value <= 8) return value;
  }
  return 1;
}

}  // namespace image
}  // namespace trueshape

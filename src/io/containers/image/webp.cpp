// WebP, which libwebp decodes.

#include <algorithm>
#include <memory>

#include <webp/decode.h>
#include <webp/demux.h>

#include "io/containers/image/codecs.h"

namespace trueshape::image {
namespace {

WebPData webp_data(const Bytes& file) {
  return {reinterpret_cast<const uint8_t*>(file.data()), file.size()};
}

[[noreturn]] void refuse_webp(const Bytes& file) {
  file.fail("corrupt WebP: it is damaged or cut short");
}

WebPBitstreamFeatures read_features(const Bytes& file) {
  WebPBitstreamFeatures features;
  if (WebPGetFeatures(webp_data(file).bytes, file.size(), &features) != VP8_STATUS_OK) {
    refuse_webp(file);
  }
  return features;
}

int read_orientation(const WebPDemuxer& chunks) {
  // Some programs leave in the marker that EXIF data has in a JPEG.
  constexpr std::string_view kMarker("Exif\0\0", 6);
  WebPChunkIterator found;
  if (WebPDemuxGetChunk(&chunks, "EXIF", 1, &found) == 0) return 1;
  std::string_view exif(reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  if (exif.starts_with(kMarker)) exif.remove_prefix(kMarker.size());
  return exif_orientation(exif);
}

void decode_still(const Bytes& file, Tensor& pixels) {
  const auto decode = pixels.extent(-1) == 4 ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
  const auto row_size = static_cast<int>(pixels.extent(-2) * pixels.extent(-1));
  if (decode(webp_data(file).bytes, file.size(), pixels.mutable_data<uint8_t>(), pixels.byte_size(),
             row_size) == nullptr) {
    refuse_webp(file);
  }
}

void decode_animation(const Bytes& file, Tensor& pixels) {
  const WebPData data = webp_data(file);
  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  const int64_t frame_size = pixels.size() / pixels.extent(0);
  for (int64_t i = 0; i < pixels.extent(0); ++i) {
    uint8_t* canvas = nullptr;
    int time = 0;
    if (!decoder || WebPAnimDecoderGetNext(decoder.get(), &canvas, &time) == 0) refuse_webp(file);
    std::copy_n(canvas, frame_size, pixels.mutable_data<uint8_t>() + i * frame_size);
  }
}

}  // namespace

ImageHeader read_webp_header(const Bytes& file) {
  const WebPBitstreamFeatures features = read_features(file);
  const WebPData data = webp_data(file);
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> chunks(WebPDemux(&data),
                                                                        WebPDemuxDelete);
  if (!chunks) refuse_webp(file);
  const auto property = [&](WebPFormatFeature name) { return WebPDemuxGetI(chunks.get(), name); };
  return {.format = ImageFormat::kWebP,
          .height = property(WEBP_FF_CANVAS_HEIGHT),
          .width = property(WEBP_FF_CANVAS_WIDTH),
          .channels = features.has_alpha != 0 || features.has_animation != 0 ? 4 : 3,
          .orientation = read_orientation(*chunks),
          .frames = property(WEBP_FF_FRAME_COUNT)};
}

Tensor decode_webp(const Bytes& file, int64_t most_frames) {
  const ImageHeader header = read_webp_header(file);
  Tensor pixels = allocate_pixels(
      file, DType::kUInt8,
      {std::min(header.frames, most_frames), header.height, header.width, header.channels});
  (read_features(file).has_animation != 0 ? decode_animation : decode_still)(file, pixels);
  return pixels;
}

}  // namespace trueshape::image

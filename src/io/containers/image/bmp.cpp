// Uncompressed bitmaps of 8, 24 or 32 bits a pixel: the kinds that TensorFlow reads.

#include <cstdlib>

#include "core/base/integers.h"
#include "io/containers/image/codecs.h"

namespace trueshape::image {
namespace {

constexpr uint64_t kFileHeaderSize = 14;

struct Bitmap {
  ImageHeader header;
  int64_t pixel_size = 0;
  bool is_top_down = false;
  Bytes palette;  // blue, green, red and a spare byte each
  Bytes rows;
};

bool is_grey(std::string_view palette) {
  for (size_t at = 0; at + 2 < palette.size(); at += 4) {
    if (palette[at] != palette[at + 1] || palette[at] != palette[at + 2]) return false;
  }
  return true;
}

Bitmap read_bitmap(const Bytes& file) {
  constexpr uint32_t kBitFields = 3;
  ByteReader reader(file, 10);
  const auto rows_offset = reader.read<uint32_t>();
  const uint64_t palette_offset = kFileHeaderSize + reader.read<uint32_t>();
  const int64_t width = reader.read<int32_t>();
  const int64_t height = reader.read<int32_t>();
  reader.skip(2);  // planes
  const auto bits = reader.read<uint16_t>();
  const auto compression = reader.read<uint32_t>();
  const bool is_plain = compression == 0 || (compression == kBitFields && bits == 32);
  if (width <= 0 || (bits != 8 && bits != 24 && bits != 32) || !is_plain) {
    file.fail("only an uncompressed BMP of 8, 24 or 32 bits can be read; save it as PNG");
  }
  Bitmap bitmap{.header = {ImageFormat::kBmp, std::abs(height), width, bits / 8},
                .pixel_size = bits / 8,
                .is_top_down = height < 0,
                .rows = file.slice(rows_offset)};
  if (bits == 8) bitmap.palette = file.slice(palette_offset, rows_offset - palette_offset);
  if (!is_grey(bitmap.palette.view())) bitmap.header.channels = 3;
  return bitmap;
}

}  // namespace

ImageHeader read_bmp_header(const Bytes& file) { return read_bitmap(file).header; }

Tensor decode_bmp(const Bytes& file) {
  const auto [header, pixel_size, is_top_down, palette, rows] = read_bitmap(file);
  Tensor pixels =
      allocate_pixels(file, DType::kUInt8, {header.height, header.width, header.channels});
  const int64_t row_size = round_up(header.width * pixel_size, 4);
  char* out = pixels.mutable_data<char>();
  for (int64_t y = 0; y < header.height; ++y) {
    const Bytes row = rows.slice((is_top_down ? y : header.height - 1 - y) * row_size, row_size);
    for (int64_t x = 0; x < header.width; ++x) {
      const char* pixel = row.data() + x * pixel_size;
      if (palette.size() > 0) pixel = palette.slice(4 * static_cast<uint8_t>(*pixel), 4).data();
      for (int c = 0; c < header.channels; ++c) {
        *out++ = pixel[header.channels > 1 && c < 3 ? 2 - c : c];
      }
    }
  }
  return pixels;
}

}  // namespace trueshape::image

// Uncompressed bitmaps, which stb_image decodes.

#include <algorithm>
#include <cstdlib>
#include <memory>

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_NO_FAILURE_STRINGS
#define STBI_NO_LINEAR
#define STBI_NO_STDIO
#include <stb/stb_image.h>

#include "core/base/integers.h"
#include "io/containers/image/codecs.h"
#include "io/containers/numbers.h"

namespace trueshape::image {
namespace {

constexpr uint32_t kFileHeaderSize = 14;
constexpr uint32_t kBitFields = 3;

struct Bitmap {
  ImageHeader header;
  int32_t stored_height = 0;  // negative if the top row comes first
  uint16_t bits = 0;          // of one pixel
  std::string palette;        // blue, green, red and a spare byte for each index
  Bytes rows;
};

// An index that the file gives no colour is that shade of grey, as in TensorFlow.
std::string complete_palette(std::string_view stored, int bits) {
  std::string palette;
  for (int index = 0; index < 1 << bits; ++index) palette.append(4, static_cast<char>(index));
  stored.copy(palette.data(), palette.size());
  return palette;
}

bool is_grey(std::string_view palette) {
  for (size_t at = 0; at < palette.size(); at += 4) {
    if (palette[at] != palette[at + 1] || palette[at] != palette[at + 2]) return false;
  }
  return true;
}

Bitmap read_bitmap(const Bytes& file) {
  ByteReader reader(file, 10);
  const auto rows_offset = reader.read<uint32_t>();
  const uint64_t palette_offset = uint64_t{kFileHeaderSize} + reader.read<uint32_t>();
  const int64_t width = reader.read<int32_t>();
  const auto height = reader.read<int32_t>();
  reader.skip(2);  // planes
  const auto bits = reader.read<uint16_t>();
  const auto compression = reader.read<uint32_t>();
  const bool has_palette = bits == 1 || bits == 4 || bits == 8;
  const bool is_plain = compression == 0 || (compression == kBitFields && bits == 32);
  if (width <= 0 || (!has_palette && bits != 24 && bits != 32) || !is_plain) {
    file.fail("only an uncompressed BMP of 1, 4, 8, 24 or 32 bits can be read; save it as PNG");
  }
  Bitmap bitmap{.header = {ImageFormat::kBmp, std::abs(int64_t{height}), width, bits / 8},
                .stored_height = height,
                .bits = bits,
                .rows = file.slice(rows_offset)};
  if (has_palette) {
    const Bytes stored = file.slice(palette_offset, rows_offset - palette_offset);
    bitmap.palette = complete_palette(stored.view(), bits);
    bitmap.header.channels = is_grey(bitmap.palette) ? 1 : 3;
  }
  return bitmap;
}

// Rewrites the image with the only kind of header that stb_image reads as TensorFlow does. With
// other headers, stb_image makes a transparent image opaque, refuses a gap before the rows, and
// reads missing rows as black.
std::string with_plain_header(const Bitmap& bitmap) {
  constexpr uint32_t kHeaderSize = 108;
  const auto rows_offset =
      static_cast<uint32_t>(kFileHeaderSize + kHeaderSize + bitmap.palette.size());
  std::string file = "BM";
  append_numbers<uint32_t>(file, {0, 0, rows_offset, kHeaderSize});
  append_number(file, static_cast<int32_t>(bitmap.header.width));
  append_number(file, bitmap.stored_height);
  append_numbers<uint16_t>(file, {1, bitmap.bits});
  append_numbers<uint32_t>(file, {bitmap.bits == 32 ? kBitFields : 0, 0, 0, 0, 0, 0});
  append_numbers<uint32_t>(file, {0xff0000, 0xff00, 0xff, 0xff000000});  // where RGBA lie
  file.resize(kFileHeaderSize + kHeaderSize);
  const int64_t row_size = round_up(bitmap.header.width * bitmap.bits, 32) / 8;
  file += bitmap.palette;
  file += bitmap.rows.slice(0, row_size * bitmap.header.height).view();
  return file;
}

}  // namespace

ImageHeader read_bmp_header(const Bytes& file) { return read_bitmap(file).header; }

Tensor decode_bmp(const Bytes& file) {
  const Bitmap bitmap = read_bitmap(file);
  const ImageHeader& header = bitmap.header;
  Tensor pixels =
      allocate_pixels(file, DType::kUInt8, {header.height, header.width, header.channels});
  const std::string plain = with_plain_header(bitmap);
  int unused = 0;
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> decoded(
      stbi_load_from_memory(reinterpret_cast<const stbi_uc*>(plain.data()),
                            static_cast<int>(std::min<size_t>(plain.size(), INT32_MAX)), &unused,
                            &unused, &unused, header.channels),
      stbi_image_free);
  if (!decoded) file.fail("an image of shape {} is too large to decode", pixels.extents());
  std::copy_n(decoded.get(), pixels.size(), pixels.mutable_data<uint8_t>());
  return pixels;
}

}  // namespace trueshape::image

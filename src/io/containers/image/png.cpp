#include <csetjmp>
#include <new>

#include <png.h>

#include "core/base/function_ref.h"
#include "io/containers/image/codecs.h"

namespace trueshape::image {
namespace {

class PngReader {
 public:
  explicit PngReader(const Bytes& file)
      : file_(file),
        unread_(file.view()),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
        info_(png_create_info_struct(png_)) {
    if (!info_) throw std::bad_alloc();
    png_set_read_fn(png_, this, on_read);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  ImageHeader read_header() {
    guarded([&] { png_read_info(png_, info_); });
    png_uint_32 exif_size = 0;
    png_bytep exif = nullptr;
    png_get_eXIf_1(png_, info_, &exif_size, &exif);
    return {.format = ImageFormat::kPng,
            .height = png_get_image_height(png_, info_),
            .width = png_get_image_width(png_, info_),
            .channels = !has(PNG_COLOR_MASK_PALETTE) ? png_get_channels(png_, info_)
                        : has_transparent_colours()  ? 4
                                                     : 3,
            .bits = png_get_bit_depth(png_, info_) == 16 ? 16 : 8,
            .orientation = exif_orientation({reinterpret_cast<const char*>(exif), exif_size})};
  }

  Tensor decode(const ImageOptions& options) {
    const ImageHeader header = read_header();
    const bool is_wide = header.bits == 16 && options.dtype == DType::kUInt16;
    int passes = 0;
    guarded([&] {
      request_channels(options.channels == 0 ? header.channels : options.channels);
      is_wide ? png_set_swap(png_) : png_set_strip_16(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    Tensor pixels = allocate_pixels(file_, is_wide ? DType::kUInt16 : DType::kUInt8,
                                    {header.height, header.width, png_get_channels(png_, info_)});
    guarded([&] {
      const size_t row_size = png_get_rowbytes(png_, info_);
      if (row_size * header.height != pixels.byte_size()) png_error(png_, "unexpected row size");
      for (int64_t row = 0; row < passes * header.height; ++row) {
        png_read_row(png_, pixels.mutable_data<png_byte>() + row % header.height * row_size,
                     nullptr);
      }
      png_read_end(png_, nullptr);
    });
    return pixels;
  }

 private:
  bool has(int colour_mask) const { return (png_get_color_type(png_, info_) & colour_mask) != 0; }
  bool has_transparent_colours() const { return png_get_valid(png_, info_, PNG_INFO_tRNS) != 0; }

  // Only libpng's own rounding from colour to grey matches TensorFlow's pixels.
  void request_channels(int channels) {
    const int bits = png_get_bit_depth(png_, info_);
    if (has(PNG_COLOR_MASK_PALETTE)) png_set_palette_to_rgb(png_);
    if (!has(PNG_COLOR_MASK_COLOR)) {
      png_set_expand_gray_1_2_4_to_8(png_);
    } else if (channels < 3) {
      png_set_rgb_to_gray(png_, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
    }
    if (channels % 2 == 1 || has(PNG_COLOR_MASK_ALPHA)) return;
    // TensorFlow's "opaque" is the largest value of the stored depth, even where that is one bit.
    has_transparent_colours() ? png_set_tRNS_to_alpha(png_)
                              : png_set_add_alpha(png_, (1U << bits) - 1, PNG_FILLER_AFTER);
  }

  // libpng reports errors by jumping here, so `calls` must own nothing that has a destructor.
  void guarded(FunctionRef<void()> calls) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp)
    if (setjmp(png_jmpbuf(png_)) != 0) file_.fail("corrupt PNG: {}", error_);
    calls();
  }

  static void on_error(png_structp png, const char* message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->error_ = message;
    png_longjmp(png, 1);
  }
  // libpng only warns when these checksums fail. The chunks affect the pixels, so this is an error.
  static void on_warning(png_structp png, const char* message) {
    for (const std::string_view damage :
         {"tRNS: CRC error", "eXIf: CRC error", "gAMA: CRC error", "cHRM: CRC error",
          "sRGB: CRC error", "IDAT: incorrect data check", "IDAT: ADLER32 checksum mismatch"}) {
      if (message == damage) on_error(png, message);
    }
  }
  static void on_read(png_structp png, png_bytep out, size_t size) {
    std::string_view& unread = static_cast<PngReader*>(png_get_io_ptr(png))->unread_;
    if (size > unread.size()) png_error(png, "it is cut short");
    unread.remove_prefix(unread.copy(reinterpret_cast<char*>(out), size));
  }

  const Bytes& file_;
  std::string_view unread_;
  std::string error_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

ImageHeader read_png_header(const Bytes& file) { return PngReader(file).read_header(); }

Tensor decode_png(const Bytes& file, const ImageOptions& options) {
  return PngReader(file).decode(options);
}

}  // namespace trueshape::image

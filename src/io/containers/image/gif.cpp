// GIF, which giflib decodes. As in TensorFlow, the canvas has the size of the largest frame and
// starts black, and each frame is painted over the one before it.

#include <algorithm>
#include <utility>
#include <vector>

#include <gif_lib.h>

#include "io/containers/image/codecs.h"

namespace trueshape::image {
namespace {

// Reads a frame at a time, because DGifSlurp would allocate whatever size a frame declares.
class GifReader {
 public:
  explicit GifReader(const Bytes& file) : file_(file), unread_(file.view()) {
    int error = 0;
    gif_ = DGifOpen(&unread_, on_read, &error);
    if (!gif_) refuse(error);
  }
  GifReader(const GifReader&) = delete;
  GifReader& operator=(const GifReader&) = delete;
  ~GifReader() { DGifCloseFile(gif_, nullptr); }

  // The next frame's place and size, or null at the end. The caller then skips or paints it.
  const GifImageDesc* next_frame() {
    transparent_index_ = NO_TRANSPARENT_COLOR;
    for (GifRecordType record = next_record(); record != TERMINATE_RECORD_TYPE;
         record = next_record()) {
      if (record == EXTENSION_RECORD_TYPE) {
        read_extension();
        continue;
      }
      check(DGifGetImageHeader(gif_));
      if (gif_->Image.Width == 0 || gif_->Image.Height == 0) refuse(D_GIF_ERR_IMAGE_DEFECT);
      return &gif_->Image;
    }
    return nullptr;
  }

  void skip_frame() {
    int code_size = 0;
    GifByteType* block = nullptr;
    check(DGifGetCode(gif_, &code_size, &block));
    while (block) check(DGifGetCodeNext(gif_, &block));
  }

  void paint_frame(const ImageHeader& canvas, uint8_t* pixels) {
    using Passes = std::vector<std::pair<int, int>>;  // first row and step
    const GifImageDesc& frame = gif_->Image;
    const int64_t visible = std::clamp<int64_t>(canvas.width - frame.Left, 0, frame.Width);
    std::vector<GifPixelType> row(frame.Width);
    for (const auto& [first, step] :
         frame.Interlace ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}}) {
      for (int64_t y = frame.Top + first; y < frame.Top + frame.Height; y += step) {
        check(DGifGetLine(gif_, row.data(), frame.Width));
        if (y >= canvas.height || visible == 0) continue;
        paint_row(std::span(row).first(visible), pixels + 3 * (y * canvas.width + frame.Left));
      }
    }
  }

 private:
  static int on_read(GifFileType* gif, GifByteType* out, int size) {
    auto& unread = *static_cast<std::string_view*>(gif->UserData);
    const size_t count = unread.copy(reinterpret_cast<char*>(out), size);
    unread.remove_prefix(count);
    return static_cast<int>(count);
  }

  [[noreturn]] void refuse(int error) const {
    const char* const cause = unread_.empty() ? "it is cut short" : GifErrorString(error);
    file_.fail("corrupt GIF: {}", cause ? cause : "it cannot be decoded");
  }

  void check(int status) const {
    if (status != GIF_OK) refuse(gif_->Error);
  }

  GifRecordType next_record() {
    GifRecordType record = UNDEFINED_RECORD_TYPE;
    check(DGifGetRecordType(gif_, &record));
    return record;
  }

  // A block is its size and then that many bytes.
  void read_extension() {
    int kind = 0;
    GifByteType* block = nullptr;
    check(DGifGetExtension(gif_, &kind, &block));
    GraphicsControlBlock control;
    if (kind == GRAPHICS_EXT_FUNC_CODE && block &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
      transparent_index_ = control.TransparentColor;
    }
    while (block) check(DGifGetExtensionNext(gif_, &block));
  }

  void paint_row(std::span<const GifPixelType> indices, uint8_t* out) const {
    const ColorMapObject* palette = gif_->Image.ColorMap ? gif_->Image.ColorMap : gif_->SColorMap;
    const std::span<const GifColorType> colours(palette ? palette->Colors : nullptr,
                                                palette ? palette->ColorCount : 0);
    for (const int index : indices) {
      if (index != transparent_index_) {
        if (index >= colours.size()) file_.fail("corrupt GIF: it has no colour {}", index);
        out[0] = colours[index].Red;
        out[1] = colours[index].Green;
        out[2] = colours[index].Blue;
      }
      out += 3;
    }
  }

  const Bytes& file_;
  std::string_view unread_;
  GifFileType* gif_ = nullptr;
  int transparent_index_ = NO_TRANSPARENT_COLOR;
};

}  // namespace

ImageHeader read_gif_header(const Bytes& file) {
  ImageHeader header{.format = ImageFormat::kGif, .channels = 3, .frames = 0};
  GifReader reader(file);
  while (const GifImageDesc* frame = reader.next_frame()) {
    header.height = std::max<int64_t>(header.height, frame->Height);
    header.width = std::max<int64_t>(header.width, frame->Width);
    ++header.frames;
    reader.skip_frame();
  }
  return header;
}

Tensor decode_gif(const Bytes& file, int64_t most_frames) {
  const ImageHeader header = read_gif_header(file);
  const int64_t count = std::min(header.frames, most_frames);
  Tensor pixels = allocate_pixels(file, DType::kUInt8, {count, header.height, header.width, 3});
  const int64_t frame_size = pixels.size() / count;
  GifReader reader(file);
  for (int64_t i = 0; i < count && reader.next_frame(); ++i) {
    uint8_t* const canvas = pixels.mutable_data<uint8_t>() + i * frame_size;
    i == 0 ? std::fill_n(canvas, frame_size, 0)
           : std::copy_n(canvas - frame_size, frame_size, canvas);
    reader.paint_frame(header, canvas);
  }
  return pixels;
}

}  // namespace trueshape::image

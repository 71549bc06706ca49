// As in TensorFlow, the canvas has the size of the largest frame and starts black, and each frame
// is painted over the one before it.

#include <algorithm>
#include <utility>
#include <vector>

#include "io/containers/image/codecs.h"

namespace trueshape {
namespace {

struct Frame {
  int64_t left = 0;
  int64_t top = 0;
  int64_t width = 0;
  int64_t height = 0;
  bool is_interlaced = false;
  int transparent_index = -1;
  std::string_view palette;
  int index_bits = 0;
  std::string codes;
};

struct Animation {
  ImageHeader header{.format = ImageFormat::kGif, .channels = 3};
  std::vector<Frame> frames;
};

std::string read_blocks(ByteReader& reader) {
  std::string joined;
  while (const auto size = reader.read<uint8_t>()) joined += reader.text(size);
  return joined;
}

std::string_view read_palette(ByteReader& reader, uint8_t flags, std::string_view otherwise) {
  return (flags & 0x80) != 0 ? reader.text(3 * (2 << (flags & 7))) : otherwise;
}

Frame read_frame(ByteReader& reader, std::string_view palette, int transparent_index) {
  Frame frame{.transparent_index = transparent_index};
  for (int64_t* field : {&frame.left, &frame.top, &frame.width, &frame.height}) {
    *field = reader.read<uint16_t>();
  }
  const auto flags = reader.read<uint8_t>();
  frame.is_interlaced = (flags & 0x40) != 0;
  frame.palette = read_palette(reader, flags, palette);
  frame.index_bits = reader.read<uint8_t>();
  if (frame.index_bits > 8) reader.bytes().fail("corrupt GIF: its colours are too many");
  frame.codes = read_blocks(reader);
  return frame;
}

Animation read_animation(const Bytes& file) {
  constexpr uint8_t kGraphicControl = 0xf9;
  if (image_format_of(file.view()) != ImageFormat::kGif) file.fail("not a GIF image");
  ByteReader reader(file, 10);
  const auto flags = reader.read<uint8_t>();
  reader.skip(2);  // background and aspect
  const std::string_view palette = read_palette(reader, flags, {});
  Animation animation;
  int transparent_index = -1;
  for (char kind = reader.read<char>(); kind != ';'; kind = reader.read<char>()) {
    if (kind == ',') {
      const Frame& frame = animation.frames.emplace_back(
          read_frame(reader, palette, std::exchange(transparent_index, -1)));
      animation.header.height = std::max(animation.header.height, frame.height);
      animation.header.width = std::max(animation.header.width, frame.width);
      continue;
    }
    if (kind != '!') file.fail("corrupt GIF: unknown block at offset {}", reader.position());
    const auto label = reader.read<uint8_t>();
    const std::string body = read_blocks(reader);
    if (label == kGraphicControl && body.size() == 4 && (body[0] & 1) != 0) {
      transparent_index = static_cast<uint8_t>(body[3]);
    }
  }
  return animation;
}

// LZW. Every phrase of its dictionary is a stretch of the output, and is kept as just that.
std::string decompress(const Bytes& file, const Frame& frame) {
  constexpr int kWidestCode = 12;
  struct Phrase {
    size_t start;
    size_t size;
  };
  const size_t clear = 1 << frame.index_bits;
  const size_t first_phrase = clear + 2;
  const auto byte = [&](size_t at) -> uint32_t {
    return at < frame.codes.size() ? static_cast<uint8_t>(frame.codes[at]) : 0;
  };
  std::vector<Phrase> phrases;
  std::string indices;
  for (uint64_t bit = 0; indices.size() < frame.width * frame.height;) {
    const size_t known = first_phrase + phrases.size();
    const int width = std::min<int>(std::bit_width(known - 1), kWidestCode);
    const uint32_t window = byte(bit / 8) | byte(bit / 8 + 1) << 8 | byte(bit / 8 + 2) << 16;
    const size_t code = window >> bit % 8 & ((1U << width) - 1);
    bit += width;
    if (bit > uint64_t{8} * frame.codes.size() || code == clear + 1 || code >= known) {
      file.fail("corrupt GIF: a frame's pixels end too soon");
    }
    if (code == clear) {
      phrases.clear();
      continue;
    }
    const size_t start = indices.size();
    if (code < clear) {
      indices += static_cast<char>(code);
    } else {
      const Phrase phrase = phrases[code - first_phrase];
      for (size_t i = 0; i < phrase.size; ++i) indices += indices[phrase.start + i];
    }
    // What was just written, and whatever comes next.
    if (known < 1 << kWidestCode) phrases.push_back({start, indices.size() - start + 1});
  }
  return indices;
}

// The rows in the order in which the file has them.
std::vector<int64_t> row_order(const Frame& frame) {
  using Passes = std::vector<std::pair<int, int>>;  // first row and step
  std::vector<int64_t> rows;
  for (const auto& [first, step] :
       frame.is_interlaced ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}}) {
    for (int64_t y = first; y < frame.height; y += step) rows.push_back(y);
  }
  return rows;
}

void paint(const Bytes& file, const Frame& frame, const ImageHeader& canvas, char* pixels) {
  const std::string indices = decompress(file, frame);
  const char* row = indices.data();
  for (const int64_t y : row_order(frame)) {
    const int64_t visible = frame.top + y < canvas.height ? canvas.width - frame.left : 0;
    for (int64_t x = 0; x < std::min(frame.width, visible); ++x) {
      const int index = static_cast<uint8_t>(row[x]);
      if (index == frame.transparent_index) continue;
      if (3 * index >= frame.palette.size()) file.fail("corrupt GIF: it has no colour {}", index);
      frame.palette.copy(pixels + 3 * ((frame.top + y) * canvas.width + frame.left + x), 3,
                         3 * index);
    }
    row += frame.width;
  }
}

Tensor decode_frames(const Bytes& file, size_t most) {
  const auto [header, frames] = read_animation(file);
  const int64_t count = std::min(frames.size(), most);
  Tensor pixels =
      image::allocate_pixels(file, DType::kUInt8, {count, header.height, header.width, 3});
  const int64_t frame_size = pixels.size() / count;
  for (int64_t i = 0; i < count; ++i) {
    char* const canvas = pixels.mutable_data<char>() + i * frame_size;
    i == 0 ? std::fill_n(canvas, frame_size, 0)
           : std::copy_n(canvas - frame_size, frame_size, canvas);
    paint(file, frames[i], header, canvas);
  }
  return pixels;
}

}  // namespace

ImageHeader image::read_gif_header(const Bytes& file) { return read_animation(file).header; }

Tensor image::decode_first_gif_frame(const Bytes& file) {
  const Tensor frames = decode_frames(file, 1);
  return frames.reshaped({frames.extent(1), frames.extent(2), 3});
}

Tensor decode_gif(const Bytes& file) { return decode_frames(file, SIZE_MAX); }

}  // namespace trueshape

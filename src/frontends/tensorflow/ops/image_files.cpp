// Ops that decode image files. As in TensorFlow, the bytes decide the format, and the op decides
// only the form of the result.
#include "core/base/elements.h"
#include "core/ops/core.h"
#include "core/ops/routine.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"
#include "io/containers/image/image.h"

namespace trueshape::tensorflow {
namespace {

struct Decoding {
  ImageOptions options;
  DType dtype = DType::kUInt8;
  std::optional<ImageFormat> only;  // the one format that the op takes
  bool takes_bitmaps = false;
  bool crops = false;
  enum class Frames : uint8_t {
    kOnlyOne,
    kFirst,
    kAll,       // the result has an axis of frames, whatever the format
    kAllIfAny,  // only a GIF or a WebP gets an axis of frames
  } frames = Frames::kOnlyOne;
};
using Frames = Decoding::Frames;

Bytes file_of(const Tensor& contents) {
  return {"the encoded image", *contents.data<std::string>(), nullptr};
}

Value contents_operand(const OpCall& call) {
  const Value contents = with_rank(call[0], 0, DType::kString);
  ops::require_type(contents, DType::kString, "the encoded image");
  return contents;
}

void require_fit(const Bytes& file, const ImageHeader& header, const Decoding& decoding) {
  const ImageFormat format = header.format;
  const bool is_webp = format == ImageFormat::kWebP;
  // TensorFlow gives a WebP an axis of frames even in an op whose result is declared without one.
  if (format != decoding.only.value_or(format) ||
      (is_webp && decoding.frames == Frames::kOnlyOne) ||
      (format == ImageFormat::kBmp && !decoding.takes_bitmaps)) {
    file.fail("this op does not decode {}; DecodeImage takes every format", name_of(format));
  }
  const int channels = decoding.options.channels;
  if ((format == ImageFormat::kJpeg && channels == 4) ||
      (format == ImageFormat::kBmp && channels == 1) ||
      (has_frames(format) && channels != 0 && channels != header.channels)) {
    file.fail("this {} cannot be decoded to {}", name_of(format), count_of(channels, "channel"));
  }
  if (is_webp && decoding.dtype != DType::kUInt8) {
    file.fail("a WebP can be decoded only to uint8, not to {}", decoding.dtype);
  }
  if (has_frames(format) && decoding.frames == Frames::kAllIfAny) {
    fail(Code::kUnsupportedOp,
         "a {} would give this op's result a fourth axis; export it with expand_animations=False",
         name_of(format));
  }
}

Tensor decode_pixels(const Bytes& file, ImageFormat format, const Decoding& decoding) {
  if (has_frames(format) && decoding.frames != Frames::kFirst) {
    Tensor frames = decode_frames(file);
    if (decoding.frames == Frames::kAll) return frames;
    if (frames.extent(0) != 1) file.fail("it has {} frames, not one", frames.extent(0));
    return frames.reshaped({frames.extent(1), frames.extent(2), frames.extent(3)});
  }
  ImageOptions options = decoding.options;
  if (format == ImageFormat::kPng && decoding.dtype != DType::kUInt8)
    options.dtype = DType::kUInt16;
  Tensor pixels = decode_image(file, options);
  if (decoding.frames != Frames::kAll) return pixels;
  return pixels.reshaped({1, pixels.extent(0), pixels.extent(1), pixels.extent(2)});
}

// Converts pixels to `dtype`. Floats run from 0 to 1, and 8-bit values become the high byte of
// 16-bit ones.
Tensor widened(const Tensor& pixels, DType dtype) {
  if (pixels.dtype() == dtype) return pixels;
  Tensor wide = pixels.cast(dtype);
  if (dtype == DType::kUInt16) {
    for (uint16_t& value : wide.mutable_values<uint16_t>()) value <<= 8;
  } else {
    const float scale = pixels.dtype() == DType::kUInt8 ? 1.0F / 0xff : 1.0F / 0xffff;
    for (float& value : wide.mutable_values<float>()) value *= scale;
  }
  return wide;
}

Tensor decode_file(Decoding decoding, const ops::Tensors& in) {
  const Bytes file = file_of(in[0]);
  const ImageHeader header = read_image_header(file);
  require_fit(file, header, decoding);
  if (decoding.crops) {
    const ops::Indices window = load_all<int64_t>(in[1]);
    decoding.options.window = {window[0], window[1], window[2], window[3]};
  }
  return widened(decode_pixels(file, header.format, decoding), decoding.dtype);
}

// The height and the width of a window [y, x, height, width].
Shape window_size(Value x) {
  ops::require_type(x, DType::kInt32, "the window");
  const Shape window = shape_operand(x, "the window");
  if (window.size() != 4) fail(Code::kShapeMismatch, "{} is not [y, x, height, width]", window);
  x.graph().require_at_least(min(window[2], window[3]), 1, "the window is empty");
  return part_of(window, 2);
}

Value decode(const OpCall& call, Decoding decoding) {
  const int64_t channels = call.integer("channels", decoding.options.channels);
  if (channels < 0 || channels == 2 || channels > 4) {
    fail(Code::kInvalidOp, "`channels` must be 0, 1, 3 or 4, not {}", channels);
  }
  decoding.options.channels = static_cast<int>(channels);
  decoding.dtype = call.dtype("dtype", DType::kUInt8);
  if (decoding.dtype != DType::kUInt8 && decoding.dtype != DType::kUInt16 &&
      decoding.dtype != DType::kFloat32) {
    fail(Code::kInvalidOp, "an image cannot be decoded to {}", decoding.dtype);
  }
  Graph& graph = call.graph();
  Values inputs = {contents_operand(call)};
  Shape shape(decoding.frames == Frames::kAll ? 3 : 2);
  for (Dim& size : shape) size = graph.fresh_size({1, Interval::kUnbounded});
  if (decoding.crops) {
    shape = window_size(call[1]);
    inputs.push_back(call[1]);
  }
  shape.push_back(channels == 0 ? graph.fresh_size({1, 4}) : channels);
  return ops::routine("DecodeImage", inputs, decoding.dtype, shape,
                      std::bind_front(decode_file, decoding));
}

Value decode_still(const OpCall& call) {
  const int64_t ratio = call.integer("ratio", 1);
  if (ratio != 1 && ratio != 2 && ratio != 4 && ratio != 8) {
    fail(Code::kInvalidOp, "`ratio` must be 1, 2, 4 or 8, not {}", ratio);
  }
  const int dct = choice_of(call, "dct_method", {"", "INTEGER_FAST", "INTEGER_ACCURATE"});
  Decoding decoding = {.options = {.ratio = static_cast<int>(ratio),
                                   .accurate_dct = dct == 2,
                                   .fancy_upscaling = call.flag("fancy_upscaling", true)},
                       .crops = call.op() == "DecodeAndCropJpeg"};
  if (decoding.crops) decoding.only = ImageFormat::kJpeg;
  return decode(call, decoding);
}

// A rank cannot depend on data, so only a GIF or a WebP that is a constant gets an axis of frames.
Value decode_any(const OpCall& call) {
  Frames frames = call.flag("expand_animations", true) ? Frames::kAllIfAny : Frames::kFirst;
  const Value contents = contents_operand(call);
  if (frames == Frames::kAllIfAny && contents.is_constant()) {
    const auto format = image_format_of(*contents.constant().data<std::string>());
    if (format && has_frames(*format)) frames = Frames::kAll;
  }
  return decode(call, {.takes_bitmaps = true, .frames = frames});
}

Value jpeg_shape(const OpCall& call) {
  const DType dtype = call.dtype("output_type", DType::kInt32);
  return ops::routine(
      "JpegShape", {contents_operand(call)}, dtype, {3}, [=](const ops::Tensors& in) {
        const Bytes file = file_of(in[0]);
        const ImageHeader header = read_image_header(file);
        if (header.format != ImageFormat::kJpeg) file.fail("not a JPEG image");
        return ops::vector_of({header.height, header.width, header.channels}, dtype);
      });
}

}  // namespace

void add_image_file_ops(OpTable& table) {
  table.add("DecodeImage", decode_any);
  table.add("DecodeJpeg DecodeAndCropJpeg DecodePng", decode_still);
  table.add("DecodeGif", [](const OpCall& call) {
    return decode(call, {.options = {.channels = 3}, .frames = Frames::kAll});
  });
  table.add("DecodeBmp", [](const OpCall& call) {
    return decode(call, {.only = ImageFormat::kBmp, .takes_bitmaps = true});
  });
  table.add("DecodeWebP", [](const OpCall& call) {
    return decode(call, {.only = ImageFormat::kWebP, .frames = Frames::kAll});
  });
  table.add("ExtractJpegShape", jpeg_shape);
}

}  // namespace trueshape::tensorflow

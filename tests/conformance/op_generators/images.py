"""Resizes, crops, colours, image files and the choice among boxes."""

import io
import struct
from pathlib import Path

import numpy as np
from PIL import Image

from conformance.op_harness import STRING, execute, fixed, generator, ints

FIXTURES = Path(__file__).parents[2] / "io" / "containers" / "fixtures"
# A .npy file drops the zeros at the end of a string. A WebP may end in one, so it gets this too.
END = b"!"
FULL_FLOATS = [np.dtype("float32"), np.dtype("float64")]


def images(draw, dtype, low=-4, high=4, least_batch=0):
    shape = [draw.size(least_batch, 2), draw.size(1, 9), draw.size(1, 9), draw.size(1, 4)]
    return draw.array(dtype, shape, low, high)


def size(draw):
    return ints([draw.integer(1, 13), draw.integer(1, 13)])


def real(value):
    return np.array(value, np.float32)


@generator("ResizeBilinear ResizeNearestNeighbor ResizeBicubic ResizeArea")
def resize(draw):
    x = images(draw, draw.dtype())
    aligns = draw.flag(0.3)
    centres = None if draw.op == "ResizeArea" else draw.flag(0.05 if aligns else 0.5)
    return draw.call(x, size(draw), align_corners=aligns, half_pixel_centers=centres)


@generator("ScaleAndTranslate")
def scale_and_translate(draw):
    x, wanted = images(draw, draw.dtype()), size(draw)
    scale, translation = real(wanted) / real(x.shape[1:3]), real([0, 0])
    if draw.flag():
        scale, translation = draw.array("float32", [2], 0.2, 3), draw.array("float32", [2])
    elif draw.flag():
        x, wanted, scale, translation = map(fixed, (x, wanted, scale, translation))
    kernels = [
        "lanczos1",
        "lanczos3",
        "lanczos5",
        "gaussian",
        "box",
        "triangle",
        "keyscubic",
        "mitchellcubic",
    ]
    return draw.call(
        x, wanted, scale, translation, kernel_type=draw.choice(*kernels), antialias=draw.flag()
    ).but(may_spoil=False, slack=4)


@generator("CropAndResize")
def crop_and_resize(draw):
    x, count = images(draw, draw.dtype(), least_batch=1), draw.size()
    boxes = draw.array("float32", [count, 4], -0.3, 1.3)
    if draw.flag():
        boxes = np.round(boxes * 4) / 4
    return draw.call(
        x,
        boxes,
        draw.array("int32", [count], 0, len(x) - 1),
        size(draw),
        method=draw.choice(None, "nearest"),
        extrapolation_value=draw.choice(None, 2.5),
    ).but(may_spoil=count > 0)


@generator("ImageProjectiveTransformV2 ImageProjectiveTransformV3")
def project(draw):
    x = images(draw, draw.dtype("dtype"), 0, 100, least_batch=1)
    spread = real([1, 1, 9, 1, 1, 9, 0.05, 0.05])
    transforms = draw.array("float32", [draw.choice(1, len(x)), 8], -2, 2) * spread
    fill = [real(draw.choice(0, 3.5))] if draw.op.endswith("V3") else []
    return draw.call(
        x,
        transforms,
        size(draw),
        *fill,
        interpolation=draw.choice("NEAREST", "BILINEAR"),
        fill_mode=draw.choice(None, "REFLECT", "WRAP", "NEAREST"),
    ).but(slack=10 if x.dtype != np.float64 else 1e7)  # weights are float32 for every type


@generator("RGBToHSV HSVToRGB")
def convert_colours(draw):
    x = draw.array(draw.dtype(among=FULL_FLOATS), [*draw.shape(most_rank=3), 3], 0, 1)
    return draw.call(np.round(x * 4) / 4 if draw.flag() else x)


@generator("AdjustHue AdjustSaturation AdjustContrastv2")
def adjust_colours(draw):
    shape = [*draw.shape(least_rank=2, most_rank=3, least=1), 3]
    x = draw.array(draw.dtype(), shape, draw.choice(0, -1), 2)
    amount = draw.array("float32", [], -1, 1) * (1 if draw.op == "AdjustHue" else 3)
    return draw.call(np.round(x * 2) / 2 if draw.flag(0.3) else x, real(amount))


def bitmap(pixels, gap, is_top_down):
    height, width, channels = pixels.shape
    rows = b"".join(row.tobytes().ljust(-(-width * channels // 4) * 4, b"\1") for row in pixels)
    header = struct.pack(
        "<IiiHH24x", 40, width, -height if is_top_down else height, 1, 8 * channels
    )
    start = 54 + gap
    return b"BM" + struct.pack("<I4xI", start + len(rows), start) + header + bytes(gap) + rows


def saved(frames, kind, **options):
    first, *rest = map(Image.fromarray, frames)
    file = io.BytesIO()
    first.save(file, kind, save_all=True, append_images=rest, **options)
    return file.getvalue()


def image_file(draw, kind):
    sides = [draw.integer(1, 20), draw.integer(1, 20)]
    if kind == "webp":
        # TensorFlow gives an animation four channels even where it is asked for three.
        frames = draw.choice(1, 1, 3)
        pixels = draw.array(
            "uint8", [frames, *sides, draw.choice(3, 4) if frames == 1 else 4], 0, 254
        )
        return saved(pixels, "WEBP", lossless=draw.flag()) + END
    if kind == "gif" and draw.flag():
        pixels = draw.array("uint8", [draw.integer(1, 3), sides[0] + 10, sides[1] + 10, 3], 0, 255)
        return saved(pixels, "GIF", interlace=draw.flag())
    if kind == "gif":
        return (FIXTURES / draw.choice("still.gif", "frames.gif")).read_bytes()
    if kind == "bmp":
        pixels = draw.array("uint8", [*sides, draw.choice(3, 4)], 1, 255)
        return bitmap(pixels, draw.choice(0, 0, 6), draw.flag())
    if kind == "jpeg":
        pixels = draw.array("uint8", [*sides, draw.choice(1, 3)], 0, 255)
        options = {"progressive": draw.flag(), "chroma_downsampling": draw.flag()}
        return execute("EncodeJpeg", pixels, **options)[0].item()
    pixels = draw.array(draw.choice("uint8", "uint16"), [*sides, draw.integer(1, 4)], 0, 65535)
    return execute("EncodePng", pixels)[0].item()


def contents(draw, kind):
    """A file that is mostly of this kind, and at times cut short."""
    if draw.flag(0.2):
        kind = draw.choice("png", "jpeg", "gif", "bmp")
    file = image_file(draw, kind)
    return np.array(file[:20] + b"!" if draw.flag(0.05) else file, STRING)


def jpeg_options(draw):
    return {
        "channels": draw.choice(None, 1, 3),
        "ratio": draw.choice(None, None, 2, 4, 8),
        "fancy_upscaling": draw.flag(),
        "dct_method": draw.choice(None, "INTEGER_FAST", "INTEGER_ACCURATE"),
    }


@generator("DecodeJpeg")
def decode_jpeg(draw):
    return draw.call(contents(draw, "jpeg"), **jpeg_options(draw))


@generator("DecodeAndCropJpeg")
def decode_and_crop(draw):
    window = ints([draw.integer(0, 3), draw.integer(0, 3), draw.integer(1, 4), draw.integer(1, 4)])
    file = np.array(image_file(draw, "jpeg"), STRING)
    return draw.call(file, window, **jpeg_options(draw) | {"ratio": None})


@generator("ExtractJpegShape")
def jpeg_shape(draw):
    return draw.call(contents(draw, "jpeg"), output_type=draw.index_dtype())


@generator("DecodePng")
def decode_png(draw):
    dtype = np.dtype(draw.choice("uint8", "uint16"))
    return draw.call(contents(draw, "png"), channels=draw.choice(None, 1, 3, 4), dtype=dtype)


@generator("DecodeGif")
def decode_gif(draw):
    return draw.call(contents(draw, "gif"))


@generator("DecodeBmp")
def decode_bmp(draw):
    return draw.call(contents(draw, "bmp"), channels=draw.choice(None, 3, 4))


@generator("DecodeWebP")
def decode_webp(draw):
    file = image_file(draw, "webp")
    file = file[:20] + b"!" if draw.flag(0.05) else file
    return draw.call(np.array(file, STRING), channels=draw.choice(None, None, 3, 4))


@generator("DecodeImage")
def decode_image(draw):
    file, expands = contents(draw, draw.choice("png", "jpeg", "gif", "bmp", "webp")), draw.flag()
    return draw.call(
        fixed(file) if expands and file.item().startswith((b"GIF", b"RIFF")) else file,
        channels=draw.choice(None, None, 1, 3, 3, 4),
        dtype=np.dtype(draw.choice("uint8", "uint16", "float32")),
        expand_animations=expands,
    )


def coarse(draw, dtype, shape):
    """Fractions, at times so few different ones that scores tie and overlaps hit thresholds."""
    x = draw.array("float32", shape, -0.2, 1.2)
    return (np.round(x * 4) / 4 if draw.flag() else x).astype(dtype)


@generator("NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4")
@generator("NonMaxSuppressionV5")
def suppress(draw):
    version = int(draw.op[-1]) if draw.op[-1].isdigit() else 1
    count, overlap = draw.size(0, 40), draw.choice(0.0, 0.25, 0.5, 0.5, 1.0, 1.5)
    limits = [overlap, draw.choice(-np.inf, 0, 0.25), draw.choice(0, 0.1, 0.5)]
    return draw.call(
        coarse(draw, "float32", [count, 4]),
        coarse(draw, "float32", [count]),
        ints(draw.size(0, 30)),
        *map(real, limits[: (0, 1, 2, 2, 3)[version - 1]]),
        iou_threshold=overlap if version == 1 else None,
        pad_to_max_output_size=draw.flag() if version > 3 else None,
    )


@generator("NonMaxSuppressionWithOverlaps")
def suppress_by_overlaps(draw):
    count = draw.size(0, 20)
    overlaps, scores = coarse(draw, "float32", [count, count]), coarse(draw, "float32", [count])
    return draw.call(overlaps, scores, ints(draw.size(0, 20)), real(0.75), real(0))


@generator("CombinedNonMaxSuppression")
def suppress_by_class(draw):
    batch, count, classes = draw.size(0, 3), draw.size(0, 30), draw.size(1, 5)
    return draw.call(
        coarse(draw, "float32", [batch, count, draw.choice(1, classes), 4]),
        coarse(draw, "float32", [batch, count, classes]),
        ints(draw.integer(1, 12)),
        ints(draw.integer(1, 40)),
        real(draw.choice(0, 0.25, 0.5, 1)),
        real(draw.choice(-np.inf, 0.25)),
        pad_per_class=draw.flag(),
        clip_boxes=draw.flag(),
    ).but(may_spoil=False)

import { Engine } from "./engine.js";
import { Tensor } from "./tensor.js";

/**
 * PNG, JPEG, BMP or GIF, to the pixels that TensorFlow gives: [height, width, channels], or for a
 * GIF with `expandAnimations`, [frames, height, width, 3]. With 0 channels, they are as stored.
 */
export function decodeImage(
  contents: Uint8Array,
  channels = 0,
  dtype: "int32" | "float32" = "int32",
  expandAnimations = true,
): Tensor {
  if (!(contents instanceof Uint8Array)) throw new TypeError("decodeImage takes a file's bytes");
  // Of the four dtypes, this is the one that has a byte for each value.
  const file = { dtype: "bool", shape: [contents.length], values: contents } as const;
  const request = { contents: file, channels, all_frames: expandAnimations };
  const pixels = new Engine().sync.decode_image(request);
  return new Tensor(pixels.dtype, [...pixels.shape], pixels.values).cast(dtype);
}

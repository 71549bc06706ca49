import { Tensor } from "../tensor.js";

interface Pixels {
  /** Red, green, blue and alpha. */
  data: Uint8Array | Uint8ClampedArray;
  width: number;
  height: number;
}

type Picture =
  HTMLImageElement | HTMLVideoElement | HTMLCanvasElement | OffscreenCanvas | ImageBitmap;

const RGBA = 4;

function pixelsOf(picture: Picture): Pixels {
  const [width, height] =
    "videoWidth" in picture
      ? [picture.videoWidth, picture.videoHeight]
      : [picture.width, picture.height];
  if (!width || !height) throw new RangeError("the picture has no pixels: has it loaded yet?");
  const canvas = new OffscreenCanvas(width, height);
  const context = canvas.getContext("2d", { willReadFrequently: true });
  if (!context) throw new RangeError(`a picture of ${width} by ${height} is too large`);
  context.drawImage(picture, 0, 0, width, height);
  return context.getImageData(0, 0, width, height);
}

/** An int32 tensor of [height, width, channels], which are the first of red, green, blue and alpha. */
export function fromPixels(source: Picture | Pixels, channels = 3): Tensor {
  if (![1, 2, 3, RGBA].includes(channels)) {
    throw new RangeError(`a picture has 1 to ${RGBA} channels, not ${channels}`);
  }
  const { data, width, height } = "data" in source ? source : pixelsOf(source);
  const values = new Int32Array((data.length / RGBA) * channels);
  for (let from = 0, to = 0; from < data.length; from += RGBA) {
    for (let channel = 0; channel < channels; ++channel) values[to++] = data[from + channel];
  }
  return new Tensor("int32", [height, width, channels], values);
}

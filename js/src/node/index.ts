// The entry point for Node's `require`.

import { decodeImage } from "../image.js";
import { loadSavedModel } from "../load.js";
import { usePlatform } from "../platform.js";
import { addon } from "./addon.js";
import { nodePlatform } from "./platform.js";

usePlatform(nodePlatform);

export * from "../index.js";
export const node = { decodeImage, loadSavedModel };
export const version = { trueshape: addon.version };

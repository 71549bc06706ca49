// Emscripten's script for the engine. js/build.mjs bundles it in this one's place.

import type { EngineModule, Settings } from "../wasm/emscripten.js";

export default function createModule(settings: Settings): Promise<EngineModule>;

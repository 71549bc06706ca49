// Fetching and starting the WebAssembly engine, on a page or in a worker.

import { Runtime } from "../wasm/runtime.js";
import createModule from "./glue.js";

// A module of one function, which has f32x4.relaxed_madd in it.
const RELAXED_SIMD = Uint8Array.of(
  ...[0, 97, 115, 109, 1, 0, 0, 0],
  ...[1, 6, 1, 96, 1, 123, 1, 123],
  ...[3, 2, 1, 0],
  ...[10, 13, 1, 11, 0, 32, 0, 32, 0, 32, 0, 253, 133, 2, 11],
);
const PAGES_PER_GB = 2 ** 14;
const FIRST_PAGES = 256;

export async function compileEngine(plain: URL, relaxed: URL): Promise<WebAssembly.Module> {
  const url = WebAssembly.validate(RELAXED_SIMD) ? relaxed : plain;
  const response = await fetch(url);
  if (!response.ok) throw new Error(`Trueshape's engine, ${url.href}: HTTP ${response.status}`);
  return response.headers.get("content-type") === "application/wasm"
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(await response.arrayBuffer());
}

// Shared memory has all its addresses reserved at once, and a phone may have few.
function reserveMemory(maximum = 4 * PAGES_PER_GB): WebAssembly.Memory {
  try {
    return new WebAssembly.Memory({ initial: FIRST_PAGES, maximum, shared: true });
  } catch (error) {
    if (maximum <= PAGES_PER_GB / 4) throw error;
    return reserveMemory(maximum / 2);
  }
}

/** Without `threads`, it works only on the caller's. */
export function startEngine(
  compiled: WebAssembly.Module,
  isForPage: boolean,
  threads?: { count: number; script: string },
): Promise<Runtime> {
  return new Promise((resolve, reject) => {
    createModule({
      threads: threads?.count ?? 1,
      // One for each thread that helps, and one for the call itself if that is asynchronous.
      workers: threads?.count ?? 0,
      mainScriptUrlOrBlob: threads?.script,
      wasmMemory: reserveMemory(),
      instantiateWasm(imports, done) {
        WebAssembly.instantiate(compiled, imports).then((instance) => {
          done(instance, compiled);
        }, reject);
      },
    }).then((module) => {
      resolve(new Runtime(module, isForPage));
    }, reject);
  });
}

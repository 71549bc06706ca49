import { type Handle, type Platform, platform } from "../platform.js";
import { compileEngine, startEngine } from "./engine.js";
import { type AnyFolders, Folders } from "./folders.js";
import { indexedDbHandler } from "./indexeddb.js";
import { Mirror } from "./mirror.js";
import { connect } from "./remote.js";
import type { Server } from "./worker.js";

interface Host {
  folders: AnyFolders;
  createHandle(original?: Handle): Handle;
}

// Beyond this, the other cores are mostly slow ones or the same ones again.
const MOST_THREADS = 8;
// A download must have begun before its URL is revoked, and nothing tells when it has.
const DOWNLOAD_PATIENCE_MS = 60_000;

// A worker's script must have the page's origin, but it may import one from anywhere.
function workerScript(): string {
  const url = new URL("./worker.js", import.meta.url);
  if (url.origin === self.origin) return url.href;
  const stub = `importScripts(${JSON.stringify(url.href)});`;
  return URL.createObjectURL(new Blob([stub], { type: "text/javascript" }));
}

async function start(): Promise<Host> {
  const compiled = await compileEngine(
    new URL("./engine.wasm", import.meta.url),
    new URL("./engine-relaxed.wasm", import.meta.url),
  );
  const script = workerScript();
  const { isPage = false } = platform;
  if (self.crossOriginIsolated) {
    const count = Math.min(navigator.hardwareConcurrency, MOST_THREADS);
    const runtime = await startEngine(compiled, isPage, { count, script });
    const folders = new Folders(runtime.module.FS);
    return { folders, createHandle: (original) => runtime.createHandle(original) };
  }
  const there = connect<Server>(script);
  const [here] = await Promise.all([startEngine(compiled, isPage), there.start(compiled, isPage)]);
  return new Mirror(here, there);
}

let starting: Promise<Host> | undefined;
let host: Host | undefined;
let scratchesMade = 0;

async function started(): Promise<Host> {
  try {
    return (host = await (starting ??= start()));
  } catch (error) {
    starting = undefined; // the network may come back
    throw error;
  }
}

export const browserPlatform: Platform = {
  backend: "wasm",

  async ready() {
    await started();
  },

  createHandle: (original) => (host as Host).createHandle(original),

  locate(location) {
    const stored = /^indexeddb:\/\/(.*)/s.exec(location);
    if (stored) return indexedDbHandler(stored[1]);
    const url = new URL(location, self.location.href);
    if (!/^(localstorage|downloads|file|blob|data):/.test(url.protocol)) return url;
    throw new TypeError(`${location}: only a web address, indexeddb:// or a File will do here`);
  },

  async withScratch(use) {
    const { folders } = await started();
    const path = `/scratch${++scratchesMade}`;
    await folders.create(path);
    try {
      return await use({
        path,
        list: async () => folders.list(path),
        read: async (name) => folders.read(`${path}/${name}`),
        async write(name, parts) {
          const whole = await new Blob(parts as BlobPart[]).arrayBuffer();
          await folders.write(`${path}/${name}`, new Uint8Array(whole));
        },
      });
    } finally {
      await folders.remove(path);
    }
  },

  download(file) {
    const href = URL.createObjectURL(file);
    Object.assign(document.createElement("a"), { href, download: file.name }).click();
    setTimeout(() => {
      URL.revokeObjectURL(href);
    }, DOWNLOAD_PATIENCE_MS);
  },

  warn(message) {
    console.warn(`Trueshape: ${message}`);
  },
};

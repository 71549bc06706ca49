// Serves folders on localhost: node web/serve.mjs FOLDER [PORT]
import { once } from "node:events";
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join, normalize } from "node:path";
import { fileURLToPath } from "node:url";

const TYPES = {
  ".css": "text/css",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript",
  ".json": "application/json",
  ".mjs": "text/javascript",
  ".png": "image/png",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

/** These let a page share memory with its workers, and so give the engine threads. */
export const ISOLATION = {
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-embedder-policy": "require-corp",
};

async function find(folders, url) {
  const path = decodeURIComponent(new URL(url, "http://localhost").pathname);
  const [prefix, folder] = Object.entries(folders).findLast(([start]) => path.startsWith(start));
  const file = join(
    folder,
    normalize(`/${path.slice(prefix.length)}`),
    path.endsWith("/") ? "index.html" : "",
  );
  const facts = await stat(file);
  return facts.isFile() ? { file, size: facts.size } : undefined;
}

/** `folders` are by the start of their URLs' paths, shortest first. Port 0 is any that is free. */
export async function serve(folders, { port = 0, headers = ISOLATION } = {}) {
  const server = createServer(async (request, response) => {
    const found = await find(folders, request.url).catch(() => undefined);
    if (!found) return response.writeHead(404, headers).end();
    const type = TYPES[extname(found.file)] ?? "application/octet-stream";
    response.writeHead(200, { ...headers, "content-type": type, "content-length": found.size });
    createReadStream(found.file)
      .on("error", () => response.destroy())
      .pipe(response);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return {
    url: `http://localhost:${server.address().port}`,
    close: () => server.close().closeAllConnections(),
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [folder, port = 8000] = process.argv.slice(2);
  const { url } = await serve({ "/": folder }, { port: Number(port) });
  console.log(`The page is at ${url}/ until you press Ctrl-C.`);
}

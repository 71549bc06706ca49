// Calling the methods of an object that lives in a worker. Calls are answered in their order.

import { mapLeaves } from "../leaves.js";

interface RemoteCall {
  method: string;
  given: unknown[];
}

type Reply = { result: unknown } | { error: unknown };

export type Remote<T> = {
  [Name in keyof T]: T[Name] extends (...given: infer Given) => infer Result
    ? (...given: Given) => Promise<Awaited<Result>>
    : never;
};

function buffersIn(value: unknown): ArrayBuffer[] {
  const buffers: ArrayBuffer[] = [];
  mapLeaves(value, (leaf) => ArrayBuffer.isView(leaf) && buffers.push(leaf.buffer as ArrayBuffer));
  return buffers;
}

/** In the worker. The typed arrays in a result are handed over, not copied. */
export function serve(server: object): void {
  const methods = server as Record<string, (...given: unknown[]) => unknown>;
  self.onmessage = async ({ data: { method, given } }: MessageEvent<RemoteCall>) => {
    try {
      const result = await methods[method](...given);
      self.postMessage({ result }, { transfer: buffersIn(result) });
    } catch (error) {
      // Emscripten's file errors cannot be sent.
      const sendable = error instanceof Error ? error : new Error(`${method} has failed`);
      self.postMessage({ error: sendable });
    }
  };
}

export function connect<T>(script: string): Remote<T> {
  const worker = new Worker(script);
  const waiting: ((reply: Reply) => void)[] = [];
  worker.onmessage = ({ data }: MessageEvent<Reply>) => waiting.shift()?.(data);
  worker.onerror = () => {
    const error = new Error(`Trueshape's worker, ${script}, has failed`);
    for (const settle of waiting.splice(0)) settle({ error });
  };
  const ask = async (remoteCall: RemoteCall) => {
    worker.postMessage(remoteCall);
    const reply = await new Promise<Reply>((resolve) => waiting.push(resolve));
    if ("error" in reply) throw reply.error;
    return reply.result;
  };
  const get =
    (_: object, method: string) =>
    (...given: unknown[]) =>
      ask({ method, given });
  return new Proxy({}, { get }) as Remote<T>;
}

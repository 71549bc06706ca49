// One model in the engine. calls.ts declares what can be asked of it.

import type { Calls } from "./calls.js";
import { mapLeaves } from "./leaves.js";
import { type Answer, type CallName, type Handle, type Request, type Result } from "./platform.js";
import { isRefusal, platform } from "./platform.js";
import { type Report, TrueshapeError } from "./report.js";

export type AsyncCalls = {
  [Name in CallName]: (...request: Parameters<Calls[Name]>) => Promise<Result<Name>>;
};

// An object that has a method for every call.
function methods(call: (name: CallName, request: Request<CallName>) => unknown): unknown {
  const get = (_: object, name: CallName) => (request: Request<CallName>) => call(name, request);
  return new Proxy({}, { get });
}

/** Its calls throw a TrueshapeError if they are refused. */
export class Engine {
  readonly #handle: Handle;
  /** A temporary folder that the model came through, and what findings are to say in its place. */
  alias: [folder: string, origin: string] | undefined;

  /** The calls, made on this thread. */
  readonly sync = methods((name, request) =>
    this.#resultOf(this.#handle.call(name, request)),
  ) as Calls;

  /** The calls, made on another thread. */
  readonly async = methods(async (name, request) =>
    this.#resultOf(await this.#handle.callAsync(name, request)),
  ) as AsyncCalls;

  constructor(original?: Engine) {
    this.#handle = platform.createHandle(original && original.#handle);
    this.alias = original?.alias;
  }

  /** Lets the `sync` calls see the weights that the `async` ones have changed. */
  async catchUp(): Promise<void> {
    await this.#handle.catchUp?.();
  }

  #resultOf(given: Answer<CallName>): Result<CallName> {
    const answer = this.alias ? replaceInStrings(given, ...this.alias) : given;
    if (isRefusal(answer)) throw new TrueshapeError(answer.refusal.findings);
    return answer;
  }
}

/** A copy of an answer or a part of one, in whose strings each match has been replaced. */
export function replaceInStrings<T>(value: T, pattern: string | RegExp, replacement: string): T {
  return mapLeaves(value, (leaf) =>
    typeof leaf === "string" ? leaf.replaceAll(pattern, () => replacement) : leaf,
  );
}

/** Passes on a report's warnings. */
export function warn(report: Report | undefined): void {
  if (!report) return;
  for (const finding of report.findings) {
    if (finding.severity === "warning") platform.warn(finding.text, finding);
  }
}

/** Refuses a setting of TensorFlow.js's that would change the result if it were ignored. */
export function refuse(setting: string, value: unknown): void {
  if (value !== undefined && value !== null && value !== false) {
    throw new TypeError(`Trueshape does not support ${setting}`);
  }
}

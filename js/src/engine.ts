// Calls to the engine: a verb, JSON and tensors go in, and JSON and tensors come back.

import type { Named } from "./interop.js";
import { type Handle, type RawAnswer, type RawTensor, platform } from "./platform.js";
import { type Report, type ReportedTensor, TrueshapeError } from "./report.js";

export type Data = Partial<Record<"inputs" | "labels" | "weights" | "calibration", Named>>;

/** Which members there are depends on the verb. */
export interface Answer {
  tensors: RawTensor[];
  refused?: true;
  report?: Report;
  names?: string[];
  figures?: Record<string, number | null | (number | null)[]>;
  text?: string;
  parameters?: number;
  labels?: number;
  outputs?: ReportedTensor[];
  steps?: unknown[];
  changes?: { description: string; changes_numbers: boolean }[];
  difference?: number | null;
}

function encode(settings: object, data: Data): [string, RawTensor[]] {
  const request: Record<string, unknown> = { ...settings };
  const tensors: RawTensor[] = [];
  for (const [role, some] of Object.entries(data)) {
    if (some.length > 0) request[role] = some.map(([name, one]) => [name, tensors.push(one) - 1]);
  }
  return [JSON.stringify(request), tensors];
}

/** One model in the engine. Its calls throw a TrueshapeError if they are refused. */
export class Engine {
  readonly #handle: Handle;
  /** A temporary folder that the model came through, and what findings are to say in its place. */
  alias: [folder: string, origin: string] | undefined;

  constructor(original?: Engine) {
    this.#handle = platform.createHandle(original && original.#handle);
    this.alias = original?.alias;
  }

  call(verb: string, settings: object = {}, data: Data = {}): Answer {
    return this.#decode(this.#handle.call(verb, ...encode(settings, data)));
  }

  async callAsync(verb: string, settings: object = {}, data: Data = {}): Promise<Answer> {
    return this.#decode(await this.#handle.callAsync(verb, ...encode(settings, data)));
  }

  /** Lets `call` see the weights that `callAsync` has changed. */
  async catchUp(): Promise<void> {
    await this.#handle.catchUp?.();
  }

  #decode(raw: RawAnswer): Answer {
    let json = raw[0];
    if (json && this.alias) {
      const [folder, origin] = this.alias.map((text) => JSON.stringify(text).slice(1, -1));
      json = json.replaceAll(folder, () => origin);
    }
    const answer = (json ? JSON.parse(json) : {}) as Answer;
    if (answer.refused) throw new TrueshapeError(answer.report?.findings ?? []);
    answer.tensors = [];
    for (let i = 1; i < raw.length; i += 3) {
      answer.tensors.push({ dtype: raw[i], shape: raw[i + 1], values: raw[i + 2] } as RawTensor);
    }
    return answer;
  }
}

/** Passes on the warnings of an answer, and returns it. */
export function warn(answer: Answer): Answer {
  for (const { severity, text } of answer.report?.findings ?? []) {
    if (severity === "warning") platform.warn(text);
  }
  return answer;
}

/** Refuses a setting of TensorFlow.js's that would change the result if it were ignored. */
export function refuse(setting: string, value: unknown): void {
  if (value !== undefined && value !== null && value !== false) {
    throw new TypeError(`Trueshape does not support ${setting}`);
  }
}

// Fetching a model's files into a temporary folder.

import type { ModelJson } from "./artifacts.js";
import { climbs, leavesFolder } from "./names.js";
import type { Scratch } from "./platform.js";
import { TrueshapeError, badFile } from "./report.js";

export interface DownloadOptions {
  /** Called with numbers that rise to 1. */
  onProgress?: (fraction: number) => void;
  requestInit?: RequestInit;
  fetchFunc?: (url: string, init?: RequestInit) => Promise<Response>;
  /** Where the weight files are, if not beside the model. */
  weightPathPrefix?: string;
  /** Gives the URL of each weight file, from its name in the manifest. */
  weightUrlConverter?: (name: string) => Promise<string> | string;
}

// Storage services say 403 of a file that is not there.
const ABSENT = [403, 404];
// The main files whose weights lie in others.
const DESCRIPTION = /(\.json|\.meta|^saved_model\.pb(txt)?)$/;

function reasonOf(error: unknown): string {
  return error instanceof Error ? (error.cause ? reasonOf(error.cause) : error.message) : "unknown";
}

function originOf(url: string, base: string): string | undefined {
  try {
    return new URL(url, base).origin;
  } catch {
    return undefined;
  }
}

function textOf(file: Uint8Array[], decoder = new TextDecoder()): string {
  return file.map((part) => decoder.decode(part, { stream: true })).join("");
}

function weightFilesOf(file: Uint8Array[]): string[] {
  const start = new TextDecoder().decode(file.at(0)?.subarray(0, 256));
  if (!/^\s*\{/.test(start || "{")) return [];
  try {
    const groups = (JSON.parse(textOf(file)) as ModelJson).weightsManifest ?? [];
    return groups.flatMap((group) => group.paths).filter((path) => typeof path === "string");
  } catch {
    return []; // the engine says best what is wrong with it
  }
}

// It edits the text, since parsing and writing it again would round large integers.
function withWeightFilesRenamed(file: Uint8Array[], names: Map<string, string>): Uint8Array[] {
  const lists = /"paths"\s*:\s*(\[(?:[\s,]|"[^"\\]*(?:\\.[^"\\]*)*")*\])/g;
  const text = textOf(file).replace(lists, (_, list: string) => {
    const paths = (JSON.parse(list) as string[]).map((name) => names.get(name) ?? name);
    return `"paths": ${JSON.stringify(paths)}`;
  });
  return [new TextEncoder().encode(text)];
}

// What a shard whose name is a URL is called in the temporary folder.
function localName(name: string, index: number): string {
  const last = name.split(/[?#]/)[0].split(/[/\\]/).at(-1) ?? "";
  return `shard${index + 1}-${last.replace(/[^\w.-]/g, "_").slice(-100)}`;
}

export class Download {
  /** The URL of the model's folder, without a query or a password. */
  readonly base: string;
  // For each URL under `base` that was asked for, what came.
  readonly #outcomes = new Map<string, string>();
  readonly #name: string;
  #progress = 0;

  /** A URL that ends in a slash is a folder. */
  constructor(
    private readonly url: URL,
    private readonly scratch: Scratch,
    private readonly options: DownloadOptions,
  ) {
    const end = url.pathname.lastIndexOf("/") + 1;
    this.base = url.origin + url.pathname.slice(0, end);
    this.#name = url.pathname.slice(end);
  }

  /** Fetches the files, and gives `load` the name of the main one. */
  async into<T>(load: (name: string) => Promise<T>): Promise<T> {
    const [name, file] = await this.#fetchMain();
    const renamed = await this.#fetchWeights(weightFilesOf(file));
    if (renamed.size > 0) await this.scratch.write(name, withWeightFilesRenamed(file, renamed));
    if (name.startsWith("saved_model.pb")) await this.#fetchIfThere("variables/variables.index");
    if (name.endsWith(".meta")) await this.#fetchIfThere(name.replace(/meta$/, "index"));
    // Only the engine can read from a checkpoint's index which other files there are.
    for (;;) {
      try {
        return await load(name);
      } catch (error) {
        const cause = error instanceof TrueshapeError ? error.findings[0].cause : "";
        const outcome = this.#outcomes.get(cause);
        if (outcome)
          throw badFile(cause, `${(error as TrueshapeError).findings[0].message} (${outcome})`);
        if (!cause.startsWith(this.base) || !/\.data-\d+-of-\d+$/.test(cause)) throw error;
        const shard = cause.slice(this.base.length);
        if (leavesFolder(shard)) this.#refuse(shard);
        await this.#fetch(shard, { onFraction: this.#advance });
      }
    }
  }

  readonly #advance = (fraction: number) => {
    if (fraction > this.#progress && fraction < 1) this.options.onProgress?.(fraction);
    this.#progress = Math.max(this.#progress, fraction);
  };

  async #fetchMain(): Promise<[string, Uint8Array[]]> {
    if (this.#name === "") {
      const json = await this.#fetchIfThere("model.json");
      return json ? ["model.json", json] : ["saved_model.pb", await this.#fetch("saved_model.pb")];
    }
    const onFraction = DESCRIPTION.test(this.#name) ? undefined : this.#advance;
    return [this.#name, await this.#fetch(this.#name, { onFraction })];
  }

  #refuse(name: string): never {
    throw badFile(this.base, `${this.base}: the file name \`${name}\` leads out of the folder`);
  }

  // Undefined for one that lies beside the model.
  async #urlOfWeights(name: string): Promise<string | undefined> {
    const { weightUrlConverter: convert, weightPathPrefix: prefix } = this.options;
    if (convert) {
      // The converter decides where a name leads, unless it only passes a `..` on.
      const url = await convert(name);
      return climbs(name) && climbs(url) ? this.#refuse(name) : url;
    }
    if (leavesFolder(name)) this.#refuse(name);
    if (!prefix) return undefined;
    // After a prefix that ends in its host, a name could make another host of that.
    if (originOf(prefix + name, this.base) !== originOf(prefix, this.base)) this.#refuse(name);
    return prefix + name + this.url.search;
  }

  /** Returns the new name of each file that could not be stored under its own. */
  async #fetchWeights(listed: string[]): Promise<Map<string, string>> {
    const names = [...new Set(listed)];
    const urls = await Promise.all(names.map((name) => this.#urlOfWeights(name)));
    const renamed = new Map<string, string>();
    const fractions = names.map(() => 0);
    let total = 0;
    const fetchOne = async (name: string, index: number) => {
      if (leavesFolder(name)) renamed.set(name, localName(name, index));
      const onFraction = (fraction: number) => {
        total += fraction - fractions[index];
        fractions[index] = fraction;
        this.#advance(total / names.length);
      };
      await this.#fetch(renamed.get(name) ?? name, { url: urls[index], onFraction });
    };
    // All must have ended before the folder is removed.
    for (const result of await Promise.allSettled(names.map(fetchOne))) {
      if (result.status === "rejected") throw result.reason;
    }
    return renamed;
  }

  async #fetchIfThere(name: string): Promise<Uint8Array[] | undefined> {
    const parts = await this.#fetch(name, { mayBeAbsent: true });
    return parts.length > 0 ? parts : undefined;
  }

  async #fetch(
    name: string,
    how: { url?: string; mayBeAbsent?: boolean; onFraction?: (fraction: number) => void } = {},
  ): Promise<Uint8Array[]> {
    const { fetchFunc = fetch, requestInit } = this.options;
    const url = how.url ?? this.base + name + this.url.search;
    const shown = url.split("?")[0];
    const response = await fetchFunc(url, requestInit).catch((error: unknown) => {
      throw badFile(shown, `${shown}: no answer came: ${reasonOf(error)}`);
    });
    const status = `HTTP ${response.status} ${response.statusText}`.trimEnd();
    if (!response.ok) {
      await response.body?.cancel();
      if (how.mayBeAbsent && ABSENT.includes(response.status)) return [];
      throw badFile(shown, `${shown}: ${status}`);
    }

    // The length of what is compressed says nothing of what arrives.
    const isCompressed = response.headers.has("content-encoding");
    const expected = isCompressed ? 0 : Number(response.headers.get("content-length"));
    const parts: Uint8Array[] = [];
    let received = 0;
    const cutShort = (reason: string) => {
      const extent = `${received}${expected ? ` of ${expected}` : ""} bytes`;
      return badFile(shown, `${shown}: ${status}, but it ended after ${extent}${reason}`);
    };
    const reader = response.body?.getReader();
    while (reader) {
      const { value } = (await reader.read().catch((error: unknown) => {
        throw cutShort(`: ${reasonOf(error)}`);
      })) as { value?: Uint8Array };
      if (!value) break;
      parts.push(value);
      received += value.length;
      if (expected) how.onFraction?.(received / expected);
    }
    if (received < expected) throw cutShort("");
    how.onFraction?.(1);
    this.#outcomes.set(this.base + name, `${status}, ${received} bytes`);
    await this.scratch.write(name, parts);
    return parts;
  }
}

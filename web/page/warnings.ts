// The package sends its warnings to the console. The page shows them beside the result instead.

import { browserPlatform } from "../../js/src/browser/platform.js";
import { usePlatform } from "../../js/src/platform.js";
import type { Finding } from "../../js/src/report.js";
import { TaskQueue } from "../../js/src/task_queue.js";

const queue = new TaskQueue();
let heard = new Set<string>();

function hear(text: string, finding?: Finding): void {
  const { message = text, help } = finding ?? {};
  heard.add(help ? `${message}. Help: ${help}` : message);
}

usePlatform({ ...browserPlatform, isPage: true, warn: hear });

/** One piece of work runs at a time, so that each warning is known to be its own. */
export function withWarnings<T>(work: () => Promise<T>): Promise<T & { warnings: string[] }> {
  return queue.take(async () => {
    heard = new Set();
    const result = await work();
    return { ...result, warnings: [...heard] };
  });
}

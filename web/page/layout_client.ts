import type { Outline, Places } from "../layout.js";

let worker: Worker | undefined;
let abandon: (() => void) | undefined;

/** A layout that is still under way is given up, since only the newest can be shown. */
export function layOutInWorker(outline: Outline): Promise<Places> {
  abandon?.();
  const busy = (worker ??= new Worker(new URL("./layout-worker.js", import.meta.url)));
  return new Promise((resolve, reject) => {
    busy.onerror = abandon = () => {
      busy.terminate();
      worker = abandon = undefined;
      reject(new Error("the layout was not finished"));
    };
    busy.onmessage = ({ data }: MessageEvent<Places>) => {
      abandon = undefined;
      resolve(data);
    };
    busy.postMessage(outline);
  });
}

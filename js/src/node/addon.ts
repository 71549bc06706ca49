import { createRequire } from "node:module";

import type { Handle } from "../platform.js";

interface Addon {
  Handle: new (original?: Handle) => Handle;
  /** Takes the program's name and its arguments, and returns the exit status. */
  runProgram(...line: string[]): number;
  version: string;
}

export const addon = createRequire(__filename)("../../native/trueshape.node") as Addon;

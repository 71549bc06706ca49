// Threads and processes that end while the engine is at work for them.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";

const WORK = ["predict", "predictAsync", "fit", "load", "backlog"];

function assertEndsWell(ending, work) {
  const { status, signal, stderr } = spawnSync(process.execPath, ["ending.cjs", ending, work], {
    encoding: "utf8",
    timeout: 120_000,
  });
  assert.deepEqual({ status, signal, stderr }, { status: 0, signal: null, stderr: "" });
}

// Only the addon has work that Node cannot simply stop.
const skip = process.env.TRUESHAPE_ENGINE === "wasm";

for (const work of WORK) {
  test(`a worker is terminated in ${work}`, { skip }, () => assertEndsWell("terminate", work));
  test(`the process exits with a worker in ${work}`, { skip }, () => assertEndsWell("exit", work));
}

test("the process exits with its own work in flight", { skip }, () => {
  assertEndsWell("alone", "backlog");
});

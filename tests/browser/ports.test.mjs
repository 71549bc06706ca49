// How the page shares several data files out among a model's inputs or outputs.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { transformSync } from "esbuild";

const source = readFileSync(new URL("../../web/page/ports.ts", import.meta.url), "utf8");
const { code } = transformSync(source, { loader: "ts" });
const { portsOf } = await import(`data:text/javascript,${encodeURIComponent(code)}`);

test("files go to the inputs that they are named after, in any order", () => {
  assert.deepEqual(portsOf(["left.npy", "right.png"], ["right", "left"]), ["left", "right"]);
  assert.deepEqual(portsOf(["in_ids.npy", "other.npy"], ["mask", "in/ids:0"]), ["in/ids:0", ""]);
});

test("files that could be swapped are refused", () => {
  assert.throws(() => portsOf(["a.npy", "b.npy"], ["left", "right"]), /a.npy and b.npy.*left, right/);
});

test("one input, and the keys of an archive, need no names", () => {
  assert.deepEqual(portsOf(["photo.png"], ["image"]), [""]);
  assert.deepEqual(portsOf(["left.npz"], ["left", "right"]), [""]);
});

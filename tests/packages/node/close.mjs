import assert from "node:assert/strict";

/** Takes tensors of either package, or nested lists of numbers. */
export function assertClose(actual, expected, tolerance = 1e-5) {
  assert.deepEqual(actual.shape, expected.shape);
  const [ours, theirs] = [actual, expected].map((one) =>
    Array.from(one.dataSync?.() ?? one).flat(Infinity),
  );
  assert.equal(ours.length, theirs.length);
  assert.ok(
    ours.every((value, i) => Math.abs(value - theirs[i]) <= tolerance),
    `${ours} is not ${theirs}`,
  );
}

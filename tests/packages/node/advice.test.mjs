// JavaScript gets advice in its own terms, and following that advice works.
import assert from "node:assert/strict";
import { test } from "node:test";

import * as tf from "trueshape";

const x = tf.zeros([6, 32, 32, 3]);

test("a loss is suggested as a member of compile's options", async () => {
  const model = await tf.loadLayersModel("shapes.keras");
  const y = tf.tensor(Array.from({ length: 6 }, () => [0, 1, 0, 0, 0]));
  const [finding] = model.check(x, y).findings;
  assert.equal(finding.help, 'use `model.compile({loss: "categorical_crossentropy"})`');
  assert.deepEqual([finding.arguments.expected, finding.arguments.found], [[6], [6, 5]]);
  const [{ confidence, actions }] = finding.suggestions;
  assert.deepEqual([confidence, actions[0].type], ["certain", "use-loss"]);
  model.compile({ loss: actions[0].loss });
  assert.equal(model.check(x, y).verdict, "ok");
});

test("errors are worded for JavaScript too", async () => {
  const model = await tf.loadLayersModel("shapes.keras");
  const image = tf.zeros([32, 32, 3]);
  assert.throws(() => model.predict(image), /add a batch axis: `x\.reshape\(\[1, 32, 32, 3\]\)`/);
  assert.deepEqual(model.predict(image.reshape([1, 32, 32, 3])).shape, [1, 5]);
  const y = tf.tensor([0, 1, 2, 3, 4, 7], [6], "int32");
  await assert.rejects(model.fix(x, y), /`\{changeLayers: true\}` allows that/);
  assert.equal((await model.fix(x, y, { changeLayers: true })).model.outputs[0].shape[1], 8);
});

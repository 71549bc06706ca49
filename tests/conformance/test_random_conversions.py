"""Random models go over every route, and each result's real consumer must agree with the source.

TRUESHAPE_CONVERSIONS says how many conversions to make, and TRUESHAPE_SEED where to begin.
"""

import collections
import itertools
import os
import random
import shutil

import numpy as np
import tensorflow as tf

from conformance import consumers
from conformance.keras_models import KERAS
from conformance.random_keras_models import only_or_all, random_model
from support.cli import data_arguments, report

CONVERSIONS = int(os.environ.get("TRUESHAPE_CONVERSIONS", "120"))
FIRST_SEED = int(os.environ.get("TRUESHAPE_SEED", "0"))

SUFFIXES = {"keras_h5": ".h5", "keras_v3": ".keras", "frozen_graph": ".pb", "meta_graph": ".meta"}
# A format, and which Keras is to load it.
KERAS_TARGETS = list(itertools.product(["keras_h5", "keras_v3"], [2, 3]))
WEB_LAYERS, WEB_GRAPH = ("tfjs_layers_model", None), ("tfjs_graph_model", None)
GRAPH_TARGETS = [("saved_model", None), ("meta_graph", None), ("frozen_graph", None), WEB_GRAPH]


class Journey:
    """One model on its way through the formats."""

    def __init__(self, seed, folder, tfjs):
        self.seed, self.folder, self.tfjs = seed, folder, tfjs
        self.random, self.version = random.Random(seed), 2 + seed % 2
        self.model, self.inputs = random_model(KERAS[self.version], seed)
        self.expected = consumers.outputs_of(self.model, self.inputs)
        self.outcomes = []

    def answers(self, path, to, version):
        """From each consumer of the result, its outputs in order."""
        if to.startswith("tfjs"):
            return [self.tfjs.predict(path, self.inputs, backend) for backend in ("cpu", "wasm")]
        if to.startswith("keras"):
            return [list(consumers.in_keras(version, path, self.inputs).values())]
        if to == "frozen_graph":
            named = consumers.in_frozen_graph(path, self.inputs, self.expected)
        else:
            named = getattr(consumers, f"in_{to}")(path, self.inputs)
        return [[named[name] for name in self.expected]]

    def judge(self, path, to, version):
        try:
            for outputs in self.answers(path, to, version):
                found = dict(zip(self.expected, outputs, strict=True))
                consumers.assert_same(found, self.expected, tolerance=1e-3)
        except Exception as error:  # whatever keeps the consumer from loading it is a wrong result
            text = " ".join(str(error).split())
            return "wrong", f"{type(error).__name__}: {text[:200]} ... {text[200:][-200:]}"
        return "agreed", ""

    def go(self, verb, source, target, *arguments):
        """Returns the result's path if its consumer agrees."""
        to, version = target
        path = self.folder / f"{len(self.outcomes)}{SUFFIXES.get(to, '')}"
        if version and verb == "convert":
            arguments += ("--keras-version", version)
        said = report(verb, source, "--to", to, "-o", path, *arguments, status=None)
        if path.exists():
            outcome, detail = self.judge(path, to, version)
        else:
            reason = said["findings"][0]
            is_reason = reason["code"] in ("target-op", "target-config", "outputs-differ")
            outcome, detail = "refused" if is_reason else "wrong", reason["message"]
        if outcome == "agreed" and said["verdict"] != "ok":
            outcome, detail = "wrong", f"not verified: {said['findings'][0]['message']}"
        route = f"seed {self.seed}: {verb} {source.name} to {path.name}, {to} {version or ''}"
        self.outcomes.append((outcome, target, f"{route}: {detail}"))
        return path if outcome == "agreed" else None

    def any_target(self):
        """For the commands that keep a model with its own Keras."""
        own = [(to, self.version) for to in ("keras_h5", "keras_v3")]
        return self.random.choice([*own, *own, WEB_LAYERS, WEB_LAYERS, *GRAPH_TARGETS])

    def train(self, source):
        """At a rate of zero, nothing moves but the statistics of batch norm."""
        if any("moving_mean" in weight.name for weight in self.model.weights):
            return
        labels = {name: np.zeros_like(y) for name, y in self.expected.items()}
        data = data_arguments(self.folder, self.inputs)
        data += data_arguments(self.folder, labels, "--label")
        settings = ["--loss", "mse", "--optimizer", "adam", "--learning-rate", 0]
        self.go("train", source, self.any_target(), *data, *settings)

    def export(self):
        """As TensorFlow itself writes the model."""

        def serve(*tensors):
            outputs = tf.nest.flatten(self.model(only_or_all(tensors)))
            return dict(zip(self.expected, outputs, strict=True))

        variables = [each.value if self.version == 3 else each for each in self.model.variables]
        consumers.export(self.folder / "exported", serve, self.inputs, variables)
        return self.folder / "exported"

    def travel(self):
        source = self.folder / self.random.choice(["source.h5", "source.keras"])
        self.model.save(source)
        targets = [*KERAS_TARGETS, WEB_LAYERS, *GRAPH_TARGETS]
        written = {target: self.go("convert", source, target) for target in targets}
        self.go("fix", source, self.any_target())
        self.train(source)
        if written[WEB_LAYERS]:
            resaved = self.folder / "resaved"
            self.tfjs.predict(written[WEB_LAYERS], self.inputs, copy=resaved)
            for among in (KERAS_TARGETS, GRAPH_TARGETS):
                self.go("convert", resaved, self.random.choice(among))
        for first, second in (self.random.sample(GRAPH_TARGETS, 2) for _ in range(2)):
            # A frozen graph does not say in which order its inputs and outputs are.
            if written[first] and (
                second != WEB_GRAPH or len(self.inputs) + len(self.expected) == 2
            ):
                self.go("convert", written[first], second)
        if self.seed % 8 < 2 and len(self.inputs) + len(self.expected) == 2:
            exported = self.export()
            for target in GRAPH_TARGETS[1:]:
                self.go("convert", exported, target)
        return self.outcomes


def test_no_route_writes_what_its_consumer_computes_differently(tmp_path):
    outcomes = []
    with consumers.Tfjs() as tfjs:
        for seed in itertools.count(FIRST_SEED):
            if len(outcomes) >= CONVERSIONS:
                break
            folder = tmp_path / str(seed)
            folder.mkdir()
            new = Journey(seed, folder, tfjs).travel()
            outcomes += new
            print(
                *(f"{outcome} {text}\n" for outcome, _, text in new if outcome != "agreed"),
                sep="",
                end="",
                flush=True,
            )
            if all(outcome != "wrong" for outcome, _, _ in new):
                shutil.rmtree(folder)
    counts = collections.Counter(outcome for outcome, _, _ in outcomes)
    print(f"{len(outcomes)} conversions of {seed - FIRST_SEED} models: {dict(counts)}")
    assert [text for outcome, _, text in outcomes if outcome == "wrong"] == []
    # A graph can hold any of these models, so refusing is no way out there.
    assert [
        text for outcome, to, text in outcomes if outcome == "refused" and to in GRAPH_TARGETS
    ] == []
    assert counts["refused"] < len(outcomes) / 6

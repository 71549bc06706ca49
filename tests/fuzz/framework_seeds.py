"""A small model for each op, layer and function of the conformance tests, made by TensorFlow."""

import json
import random

import tensorflow as tf

from conformance import test_keras_layers, test_keras_sequences
from conformance.keras_function_cases import FUNCTIONS
from conformance.keras_models import KERAS
from conformance.op_harness.draw import Draw
from conformance.op_harness.registry import all_generators
from conformance.test_keras_functions import model_of
from fuzz.seeds import tarred, unzipped

CASES_PER_OP = 2


def op_graphs():
    for op, generators in all_generators().items():
        for seed, generate in enumerate(generators * CASES_PER_OP):
            piece = generate(Draw(op, str(seed))).piece("y", None, random.Random(f"{op} {seed}"))
            piece.graph.versions.producer = tf.version.GRAPH_DEF_VERSION
            yield piece.graph.SerializeToString(deterministic=True)


def split(keras, model):
    """Each output of one of the tests' large models, as a model of its own."""
    return (keras.Model(keras.utils.get_source_inputs(y), y) for y in model.outputs)


def layer_models(scratch):
    for generation, keras in KERAS.items():
        for tests in (test_keras_layers, test_keras_sequences):
            for model in split(keras, tests.build_all_cases(generation)[0]):
                model.save(scratch / "model.keras")
                yield tarred(unzipped((scratch / "model.keras").read_bytes()))


def function_models():
    """As TensorFlow.js stores them, since they have no weights."""
    for generation, keras in KERAS.items():
        for model in split(keras, model_of(generation, FUNCTIONS[generation])):
            config = json.loads(model.to_json())
            topology = {"keras_version": keras.__version__, "model_config": config}
            yield json.dumps({"modelTopology": topology, "weightsManifest": []}).encode()


def framework_seeds(scratch):
    return [*op_graphs(), *layer_models(scratch), *function_models()]

"""Every layer of TensorFlow.js, built and saved there."""

import numpy as np

from conformance.layer_outputs import assert_predicts
from conformance.tfjs_models import layer, predict_in_tfjs

VECTOR, OTHER_VECTOR, STEPS, OTHER_STEPS, IMAGE, VOLUME, IDS = range(7)
SHAPES = [(6,), (6,), (7, 4), (7, 4), (9, 8, 4), (4, 5, 6, 2), (5,)]
FIRST = {"dataFormat": "channelsFirst"}
SAME = {"padding": "same", "strides": 2}


def convolutions():
    for n, x in [(1, STEPS), (2, IMAGE), (3, VOLUME)]:
        yield layer(f"conv{n}d", filters=3, kernelSize=2, activation="relu"), x
        yield layer(f"conv{n}d", filters=3, kernelSize=3, useBias=False, **SAME), x
        yield layer(f"conv{n}d", filters=3, kernelSize=2, dilationRate=2), x
        for kind in ["max", "average"]:
            yield layer(f"{kind}Pooling{n}d", poolSize=2), x
            yield layer(f"{kind}Pooling{n}d", poolSize=3, **SAME), x
    yield layer("conv2d", filters=3, kernelSize=[2, 3], activation="softmax", **FIRST), IMAGE
    yield layer("conv2dTranspose", filters=3, kernelSize=3, **SAME), IMAGE
    yield layer("conv2dTranspose", filters=3, kernelSize=2, strides=3, **FIRST), IMAGE
    yield layer("conv3dTranspose", filters=2, kernelSize=2, **SAME), VOLUME
    yield layer("depthwiseConv2d", kernelSize=3, depthMultiplier=2, **SAME), IMAGE
    yield layer("separableConv2d", filters=3, kernelSize=2, **SAME), IMAGE
    yield layer("maxPooling2d", poolSize=2, **FIRST), IMAGE
    for kind in ["Max", "Average"]:
        yield layer(f"global{kind}Pooling1d"), STEPS
        yield layer(f"global{kind}Pooling2d"), IMAGE
        yield layer(f"global{kind}Pooling2d", **FIRST), IMAGE


def activations():
    names = "elu gelu gelu_new hardSigmoid linear logSoftmax mish relu relu6 selu sigmoid softmax"
    for name in f"{names} softplus softsign swish tanh".split():
        yield layer("activation", activation=name), STEPS
    for name in ["elu", "leakyReLU", "prelu", "reLU", "thresholdedReLU", "masking"]:
        yield layer(name), STEPS
    yield layer("leakyReLU", alpha=0.05), STEPS
    yield layer("prelu", sharedAxes=[1, 2]), IMAGE
    yield layer("reLU", maxValue=1.5), STEPS
    yield layer("softmax", axis=[1, 2]), IMAGE
    yield layer("softmax"), VECTOR
    yield layer("thresholdedReLU", theta=0.3), STEPS


def merges():
    for name in ["add", "average", "concatenate", "maximum", "minimum", "multiply"]:
        yield layer(name), STEPS, OTHER_STEPS
    yield layer("concatenate", axis=1), STEPS, OTHER_STEPS
    yield layer("dot", axes=-1, normalize=True), VECTOR, OTHER_VECTOR
    yield layer("dot", axes=[1, 1]), STEPS, OTHER_STEPS


def reshapings():
    yield layer("flatten"), IMAGE
    yield layer("flatten", **FIRST), IMAGE
    yield layer("reshape", targetShape=[None, 2, 3]), IMAGE
    yield layer("permute", dims=[3, 1, 2]), IMAGE
    yield layer("repeatVector", n=3), VECTOR
    yield layer("cropping2D", cropping=[[1, 2], [0, 3]]), IMAGE
    yield layer("zeroPadding2d", padding=[1, 2]), IMAGE
    for method in ["nearest", "bilinear"]:
        yield layer("upSampling2d", size=[2, 3], interpolation=method), IMAGE
        for crops in [False, True]:
            size = {"height": 5, "width": 11, "cropToAspectRatio": crops}
            yield layer("resizing", interpolation=method, **size), IMAGE
    for height, width in [(4, 5), (8, 7), (12, 5)]:
        yield layer("centerCrop", height=height, width=width), IMAGE


def recurrences():
    for name in ["simpleRNN", "gru", "lstm"]:
        yield layer(name, units=3, returnSequences=True), STEPS
        yield layer("rnn", cell=layer(f"{name}Cell", units=3), goBackwards=True), STEPS
    yield layer("rnn", cell=[layer("lstmCell", units=2), layer("gruCell", units=3)]), STEPS
    yield layer("bidirectional", layer=layer("lstm", units=2), mergeMode="ave"), STEPS
    yield layer("timeDistributed", layer=layer("dense", units=2)), IMAGE
    yield layer("convLstm2d", filters=2, kernelSize=2, padding="same"), VOLUME


def others():
    yield layer("dense", units=3, activation="tanh"), IMAGE
    yield layer("batchNormalization"), IMAGE
    yield layer("batchNormalization", scale=False), STEPS
    yield layer("layerNormalization"), STEPS
    yield layer("layerNormalization", axis=[1, 2], center=False), IMAGE
    yield layer("rescaling", scale=0.5, offset=1), IMAGE
    yield layer("embedding", inputDim=4, outputDim=3), IDS
    for mode in ["multiHot", "count"]:
        yield layer("categoryEncoding", numTokens=4, outputMode=mode), IDS
    for name in ["dropout", "alphaDropout", "gaussianDropout", "spatialDropout1d"]:
        yield layer(name, rate=0.3), STEPS
    yield layer("gaussianNoise", stddev=0.3), STEPS


def test_every_layer_with_its_options(tmp_path):
    random = np.random.default_rng(0)
    inputs = [random.normal(0, 2, (2, *shape)).astype("float32") for shape in SHAPES]
    inputs[IDS] = random.integers(0, 4, inputs[IDS].shape).astype("float32")
    families = [convolutions, activations, merges, reshapings, recurrences, others]
    cases = [(layer, sources) for family in families for layer, *sources in family()]
    outputs = predict_in_tfjs(tmp_path, inputs, cases)
    assert_predicts(tmp_path / "model.json", inputs, list(zip(cases, outputs, strict=True)))

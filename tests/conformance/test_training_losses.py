"""Every loss and metric, as one head each of a model that Keras and Trueshape both train."""

import numpy as np
import pytest

from conformance.keras_models import KERAS
from conformance.keras_training import (
    BATCH,
    SAMPLES,
    assert_same_history,
    assert_same_variables,
    close,
    fit,
    train,
)
from support.cli import data_arguments, report

STEPS, CLASSES = 5, 4
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(SAMPLES, STEPS, 3)).astype("float32")
NUMBERS = RANDOM.integers(0, CLASSES, SAMPLES)
STEP_NUMBERS = RANDOM.integers(0, CLASSES, (SAMPLES, STEPS))
LABELS = {
    "normal": RANDOM.normal(size=(SAMPLES, CLASSES)),
    "positive": RANDOM.uniform(0.1, 1, (SAMPLES, CLASSES)),
    "bits": RANDOM.integers(0, 2, (SAMPLES, CLASSES)),
    "signs": RANDOM.choice([-1, 1], (SAMPLES, CLASSES)),
    "one_hot": np.eye(CLASSES)[NUMBERS],
    "numbers": NUMBERS,
    "groups": np.arange(SAMPLES) % 2,
    "step_numbers": STEP_NUMBERS,
    "step_gaps": STEP_NUMBERS - 1,
    "step_one_hot": np.eye(CLASSES)[STEP_NUMBERS],
    "step_spellings": np.array([[1, 2, 0], [3, 3, 0], [2, 0, 0], [1, 2, 3], [0, 0, 0]] * 2),
}

# The class, its settings, the head's activation and the labels. "hidden" is a softmax or a sigmoid
# that Keras cannot look behind.
LOSSES = [
    ("MeanSquaredError", {}, None, "normal"),
    ("MeanSquaredError", {"reduction": "sum"}, None, "normal"),
    ("MeanAbsoluteError", {}, None, "normal"),
    ("MeanAbsolutePercentageError", {}, None, "positive"),
    ("MeanSquaredLogarithmicError", {}, None, "positive"),
    ("CosineSimilarity", {}, None, "normal"),
    ("Huber", {}, None, "normal"),
    ("LogCosh", {}, None, "normal"),
    ("Hinge", {}, None, "bits"),
    ("SquaredHinge", {}, None, "signs"),
    ("CategoricalHinge", {}, None, "one_hot"),
    ("KLDivergence", {}, "softmax", "one_hot"),
    ("Poisson", {}, "softplus", "positive"),
    ("BinaryCrossentropy", {"label_smoothing": 0.1}, "sigmoid", "bits"),
    ("BinaryCrossentropy", {"from_logits": True}, None, "bits"),
    ("BinaryCrossentropy", {}, "hidden sigmoid", "bits"),
    ("BinaryCrossentropy", {}, "softmax", "one_hot"),
    ("BinaryFocalCrossentropy", {"apply_class_balancing": True}, "sigmoid", "bits"),
    ("BinaryFocalCrossentropy", {"from_logits": True, "gamma": 1.5}, None, "bits"),
    ("CategoricalCrossentropy", {"label_smoothing": 0.2}, "softmax", "one_hot"),
    ("CategoricalCrossentropy", {}, "softmax", "normal"),
    ("CategoricalCrossentropy", {}, "hidden softmax", "normal"),
    ("CategoricalCrossentropy", {}, "sigmoid", "one_hot"),
    ("CategoricalCrossentropy", {"from_logits": True}, "softmax", "one_hot"),
    ("CategoricalCrossentropy", {"from_logits": True, "axis": 1}, None, "step_one_hot"),
    ("CategoricalFocalCrossentropy", {"alpha": [0.1, 0.2, 0.3, 0.4]}, "softmax", "one_hot"),
    ("SparseCategoricalCrossentropy", {}, "softmax", "numbers"),
    ("SparseCategoricalCrossentropy", {}, "hidden softmax", "step_numbers"),
    ("SparseCategoricalCrossentropy", {"from_logits": True, "ignore_class": -1}, None, "step_gaps"),
]
KERAS3_LOSSES = [
    ("MeanSquaredError", {"reduction": "mean_with_sample_weight"}, None, "normal"),
    ("CategoricalGeneralizedCrossEntropy", {"q": 0.7}, "softmax", "numbers"),
    (
        "CategoricalCrossentropy",
        {"label_smoothing": 0.2, "from_logits": True, "axis": 1},
        None,
        "step_one_hot",
    ),
    ("SparseCategoricalCrossentropy", {"label_smoothing": 0.2}, "softmax", "numbers"),
    (
        "SparseCategoricalCrossentropy",
        {"label_smoothing": 0.2, "from_logits": True, "ignore_class": -1},
        None,
        "step_gaps",
    ),
    ("SparseCategoricalFocalCrossentropy", {"alpha": [0.1, 0.2, 0.3, 0.4]}, "softmax", "numbers"),
    (
        "SparseCategoricalFocalCrossentropy",
        {"from_logits": True, "ignore_class": -1},
        None,
        "step_gaps",
    ),
    ("Huber", {"delta": 0.3}, None, "normal"),
    ("Circle", {"gamma": 4.0}, "tanh", "groups"),
    ("CTC", {}, None, "step_spellings"),
    ("Dice", {"axis": 1}, "sigmoid", "bits"),
    ("Tversky", {"alpha": 0.3}, "sigmoid", "bits"),
]

# By the head's activation and the labels: names, or classes with their settings.
METRICS = {
    (None, "normal"): [
        "mean_absolute_error",
        ("MeanSquaredError", {}),
        ("RootMeanSquaredError", {}),
        ("CosineSimilarity", {}),
        ("LogCoshError", {}),
        ("R2Score", {}),
        ("R2Score", {"class_aggregation": None, "name": "r2_each"}),
        ("R2Score", {"class_aggregation": "variance_weighted_average", "name": "r2_weighted"}),
    ],
    ("sigmoid", "bits"): [
        ("BinaryAccuracy", {"threshold": 0.4}),
        ("BinaryCrossentropy", {}),
        ("Hinge", {}),
        ("AUC", {}),
        ("AUC", {"curve": "PR", "num_thresholds": 50, "name": "pr"}),
        ("Precision", {"thresholds": [0.6, 0.3]}),
        ("Precision", {"top_k": 2, "name": "top"}),
        ("Recall", {"class_id": 1}),
        ("TruePositives", {}),
        ("TrueNegatives", {}),
        ("FalsePositives", {}),
        ("FalseNegatives", {}),
        ("PrecisionAtRecall", {"recall": 0.55}),
        ("RecallAtPrecision", {"precision": 0.45}),
        ("SensitivityAtSpecificity", {"specificity": 0.55}),
        ("SpecificityAtSensitivity", {"sensitivity": 0.55}),
        ("FBetaScore", {"beta": 2.0, "threshold": 0.5, "average": "micro"}),
    ],
    ("softmax", "one_hot"): [
        "accuracy",
        ("TopKCategoricalAccuracy", {"k": 2}),
        ("CategoricalCrossentropy", {}),
        ("KLDivergence", {}),
        ("F1Score", {}),
        ("F1Score", {"average": "weighted", "name": "f1_weighted"}),
        ("OneHotMeanIoU", {"num_classes": CLASSES}),
    ],
    ("softmax", "numbers"): [
        "accuracy",
        ("SparseTopKCategoricalAccuracy", {"k": 2}),
        ("SparseCategoricalCrossentropy", {}),
    ],
    ("softmax", "step_numbers"): [
        ("SparseCategoricalAccuracy", {}),
        ("IoU", {"num_classes": CLASSES, "target_class_ids": [0, 2], "sparse_y_pred": False}),
        ("MeanIoU", {"num_classes": CLASSES, "ignore_class": 1, "sparse_y_pred": False}),
    ],
    ("hidden sigmoid", "bits"): [("BinaryIoU", {"threshold": 0.45})],
}


def heads(keras, kinds):
    """A model with a head for each activation and kind of labels, and those labels."""
    keras.utils.set_random_seed(1)
    steps = keras.Input(X.shape[1:])
    flat = keras.layers.Flatten()(steps)
    outputs = []
    for number, (activation, labels) in enumerate(kinds):
        function = activation and activation.removeprefix("hidden ")
        head = keras.layers.Dense(CLASSES, function, name=f"head{number}")
        y = head(steps if labels.startswith("step_") else flat)
        if function != activation:
            y = keras.layers.Rescaling(0.99, name=f"hidden{number}")(y)
        outputs.append(y)
    return keras.Model(steps, outputs), [np.float32(LABELS[labels]) for _, labels in kinds]


def assert_trains_alike(keras, model, inputs, labels, path, arguments=(), **options):
    model.save(path)
    history, trained = train(path, [inputs], labels, *arguments)
    targets = labels if len(labels) > 1 else labels[0]
    assert_same_history(history, fit(model, inputs, targets, **options))
    assert_same_variables(keras.models.load_model(trained, compile=False).weights, model.weights)


@pytest.mark.parametrize(("version", "suffix"), [(2, "h5"), (3, "keras")])
def test_losses(tmp_path, version, suffix):
    keras = KERAS[version]
    cases = LOSSES + (KERAS3_LOSSES if version == 3 else [])
    model, labels = heads(keras, [case[2:] for case in cases])
    losses = [getattr(keras.losses, name)(**settings) for name, settings, *_ in cases]
    weights = [1 + number % 3 / 2 for number in range(len(cases))]
    model.compile(keras.optimizers.SGD(0.05), losses, loss_weights=weights, run_eagerly=True)
    whole = 2 * BATCH
    labels = [y[:whole] for y in labels]
    assert_trains_alike(keras, model, X[:whole], labels, tmp_path / f"model.{suffix}")


@pytest.mark.parametrize("version", KERAS)
def test_a_short_last_batch_in_the_loss_of_each_output(tmp_path, version):
    """Not eagerly, since Keras 3 then weighs the batches otherwise than by default."""
    keras = KERAS[version]
    model, labels = heads(keras, [(None, "normal"), ("softmax", "numbers")])
    model.compile("sgd", ["huber", "sparse_categorical_crossentropy"])
    assert_trains_alike(keras, model, X, labels, tmp_path / "model.keras")


@pytest.mark.parametrize(("version", "suffix"), [(2, "h5"), (3, "keras")])
def test_metrics(tmp_path, version, suffix):
    keras = KERAS[version]
    model, labels = heads(keras, list(METRICS))
    metrics = [
        [one if isinstance(one, str) else getattr(keras.metrics, one[0])(**one[1]) for one in some]
        for some in METRICS.values()
    ]
    losses = ["sparse_categorical_crossentropy" if "numbers" in y else "huber" for _, y in METRICS]
    model.compile("sgd", losses, metrics=metrics, run_eagerly=True)
    expected = model.evaluate(X, labels, batch_size=SAMPLES // 2, verbose=0, return_dict=True)
    model.save(tmp_path / f"model.{suffix}")
    data = data_arguments(tmp_path, [X]) + data_arguments(tmp_path, labels, "--label")
    figures = report("evaluate", tmp_path / f"model.{suffix}", *data, "--batch-size", BATCH)
    assert sorted(figures["figures"]) == sorted(expected)
    for name, value in expected.items():
        # Keras 3 lets a short last batch count as much as the others in each output's loss.
        if not name.endswith("_loss"):
            close(figures["figures"][name], value, name)


@pytest.mark.parametrize("version", KERAS)
def test_masks_sample_weights_and_validation(tmp_path, version):
    keras = KERAS[version]
    keras.utils.set_random_seed(2)
    ids = RANDOM.integers(1, 7, (SAMPLES, STEPS)) * (np.arange(STEPS) <= NUMBERS[:, None])
    weights = RANDOM.uniform(0.5, 2, ids.shape).astype("float32")
    layers = [keras.layers.Embedding(7, 3, mask_zero=True), keras.layers.Dense(CLASSES, "softmax")]
    model = keras.Sequential([keras.Input([STEPS]), *layers])
    loss = "sparse_categorical_crossentropy"
    model.compile(
        "sgd", loss, metrics=["accuracy"], weighted_metrics=["accuracy"], run_eagerly=True
    )
    arguments = [*data_arguments(tmp_path, [weights], "--sample-weight"), "--validation-split", 0.3]
    options = {"sample_weight": weights, "validation_split": 0.3}
    path = tmp_path / "model.keras"
    assert_trains_alike(keras, model, ids, [STEP_NUMBERS], path, arguments, **options)


@pytest.mark.parametrize("version", KERAS)
def test_penalties_constraints_class_weights_and_frozen_layers(tmp_path, version):
    keras = KERAS[version]
    keras.utils.set_random_seed(3)
    dense, penalties, limits = keras.layers.Dense, keras.regularizers, keras.constraints
    layers = [
        keras.layers.Flatten(),
        dense(6, kernel_regularizer=penalties.L2(0.1), name="base_dense"),
        keras.layers.BatchNormalization(name="base_norm"),
        dense(5, kernel_regularizer=penalties.OrthogonalRegularizer(0.5, "columns")),
        dense(5, activity_regularizer=penalties.L1(0.02), kernel_constraint=limits.MaxNorm(0.8)),
        dense(5, bias_regularizer=penalties.L1L2(0.1, 0.1), kernel_constraint=limits.UnitNorm(1)),
        dense(5, kernel_constraint=limits.MinMaxNorm(0.9, 1.0, 0.5), bias_constraint="non_neg"),
        dense(CLASSES, "softmax"),
    ]
    model = keras.Sequential([keras.Input(X.shape[1:]), *layers])
    path = tmp_path / "model.keras"
    model.save(path)
    loss = "categorical_crossentropy"
    choices = ["--loss", loss, "--optimizer", "sgd", "--learning-rate", 0.1, "--freeze", "base_*"]
    history, trained = train(
        path, [X], [LABELS["one_hot"]], *choices, "--class-weight", "0=3,2=0.5"
    )

    layers[1].trainable = layers[2].trainable = False
    model.compile(keras.optimizers.SGD(0.1), loss, run_eagerly=True)
    class_weight = {0: 3, 1: 1, 2: 0.5, 3: 1}
    assert_same_history(history, fit(model, X, LABELS["one_hot"], class_weight=class_weight))
    assert_same_variables(keras.models.load_model(trained).weights, model.weights)

"""Training under mpirun, with all ranks on this host."""

import json
import os
import signal
import subprocess

import numpy as np
import pytest

from support.cli import BINARY, FORMATS, data_arguments, report
from support.models import Layers, compiled, read_weights

# Open MPI never frees what it starts with. Its `-x` would reach only the first program of a line.
MPIRUN = ["env", "ASAN_OPTIONS=detect_leaks=0", "mpirun", "--oversubscribe", "--quiet"]
MPIRUN += ["--mca", "oob_tcp_if_include", "lo", "--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
MPIRUN += ["--mca", "btl_vader_single_copy_mechanism", "none"]
MPIRUN += ["--allow-run-as-root"] if os.geteuid() == 0 else []

RANDOM = np.random.default_rng(0)
# In batches of 10, four ranks get unequal parts, and the last batch leaves two without any.
COUNT = 32
X = RANDOM.normal(size=(COUNT, 3)).astype("float32")
CLASSES = X.argmax(axis=1)
ONE_HOT = np.eye(3, dtype="float32")[CLASSES]
SPARSE = "sparse_categorical_crossentropy"


def command_for(ranks, *arguments, wrapper=()):
    return list(map(str, ["-np", ranks, *wrapper, BINARY, "train", *arguments, "--threads", 1]))


def launch(words, status=0):
    """The one JSON object that the ranks print between them."""
    done = subprocess.run([*MPIRUN, *words], capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads(done.stdout)


def train(ranks, *arguments, status=0):
    return launch(command_for(ranks, *arguments, "--json"), status)


def labelled(folder, x, y):
    return data_arguments(folder, [x]) + data_arguments(folder, [y], "--label")


def classifier(folder, loss=SPARSE):
    penalty = {"class_name": "L2", "config": {"l2": 0.01}}
    weights = {"kernel": (3, 8), "bias": (8,)}
    penalties = {"kernel_regularizer": penalty, "activity_regularizer": penalty}
    model = Layers([3]).add("GaussianNoise", "noise", stddev=0.1)
    model.add("Dense", "hidden", weights=weights, units=8, activation="tanh", **penalties)
    model.add("Dropout", "drop", rate=0.3).dense("head", 8, 3, "softmax")
    return model.save(folder / "model", training=compiled(loss, "SGD", 0.1))


def assert_matches_one_process(ranks, model, *arguments):
    alone, shared = model.parent / "alone", model.parent / "shared"
    arguments = [model, *arguments, "--batch-size", 10, "--epochs", 2]
    expected = report("train", *arguments, "-o", alone)
    result = train(ranks, *arguments, "-o", shared)
    assert (expected["ranks"], result["ranks"]) == (1, ranks)
    assert result["history"] == {k: pytest.approx(v, 1e-5) for k, v in expected["history"].items()}
    weights = read_weights(shared)
    for name, weight in read_weights(alone).items():
        np.testing.assert_allclose(weights[name], weight, rtol=1e-5, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("ranks", [2, 4])
def test_ranks_match_one_process(tmp_path, ranks):
    data = labelled(tmp_path, np.tile(X, (2, 1)), np.tile(CLASSES, 2))
    options = ["--metrics", "accuracy", "--validation-split", 0.5, "--class-weight", "1=3"]
    assert_matches_one_process(ranks, classifier(tmp_path), *data, *options)


@pytest.mark.parametrize(
    ("loss", "config"),
    [
        ("MeanSquaredError", {"reduction": "sum"}),
        ("MeanSquaredError", {"reduction": "mean_with_sample_weight"}),
        ("Dice", {}),
        ("Tversky", {"axis": [0], "reduction": "sum"}),
    ],
)
def test_a_loss_that_is_no_plain_mean_is_the_whole_batchs(tmp_path, loss, config):
    data = labelled(tmp_path, X, ONE_HOT)
    if "axis" not in config:
        data += data_arguments(tmp_path, [RANDOM.uniform(size=COUNT)], "--sample-weight")
    chosen = json.dumps({"class_name": loss, "config": config})
    assert_matches_one_process(4, classifier(tmp_path), *data, "--loss", chosen)


def test_masked_steps_and_clipped_lookups_count_as_in_one_process(tmp_path):
    model = Layers([5], dtype="int32")
    table = {"embeddings": (4, 6)}
    model.add("Embedding", "words", weights=table, input_dim=4, output_dim=6, mask_zero=True)
    model.dense("head", 6, 3, "softmax")
    training = compiled(SPARSE, "SGD", 0.5)
    training["optimizer_config"]["config"]["clipnorm"] = 0.05
    ids = RANDOM.integers(0, 4, (COUNT, 5)).astype("int32")
    saved = model.save(tmp_path / "model", training=training)
    assert_matches_one_process(4, saved, *labelled(tmp_path, ids, ids % 3))


def test_gradients_in_several_messages(tmp_path):
    model = Layers([3]).dense("a", 3, 1100, "tanh").dense("b", 1100, 1100).dense("c", 1100, 3)
    saved = model.save(tmp_path / "model", training=compiled("mse", "SGD", 1e-6))
    assert_matches_one_process(2, saved, *labelled(tmp_path, X, ONE_HOT))


def test_batch_norm_keeps_the_mean_of_all_ranks_samples(tmp_path):
    statistics = dict.fromkeys(["gamma", "beta", "moving_mean", "moving_variance"], (3,))
    model = Layers([3]).add("BatchNormalization", "norm", weights=statistics, axis=-1, momentum=0)
    model.weights["norm/moving_variance"] = np.ones(3, "float32")
    saved = model.save(tmp_path / "model", training=compiled("mse"))
    train(4, saved, *labelled(tmp_path, X, ONE_HOT), "-o", tmp_path / "out")
    mean = read_weights(tmp_path / "out")["norm/moving_mean"]
    np.testing.assert_allclose(mean, X.mean(axis=0), atol=1e-6)


def test_a_fault_that_all_ranks_find_is_told_once(tmp_path):
    data = labelled(tmp_path, X, CLASSES + 5)
    result = train(2, classifier(tmp_path), *data, "-o", tmp_path / "out", status=1)
    assert result["findings"][0]["code"] == "label-range"
    assert not (tmp_path / "out").exists()


def refusal(folder, first, second, status=2):
    """What rank 0 says when ranks 0 and 1 are given these arguments."""
    commands = [command_for(1, *each, "-o", folder / "out", "--json") for each in (first, second)]
    message = launch([*commands[0], ":", *commands[1]], status)["findings"][0]["message"]
    assert message.endswith("(on rank 1)")
    assert not (folder / "out").exists()
    return message


def test_rank_0_tells_why_another_cannot_start(tmp_path):
    common = [classifier(tmp_path), *labelled(tmp_path, X, CLASSES)]
    assert "absent.npy" in refusal(tmp_path, common, [*common, "--sample-weight", "absent.npy"], 1)


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        (["--epochs", 2], "rank 0 has 1 epoch, but another has 2 epochs"),
        (["--batch-size", 8], "the batch size: rank 0 has 32, but another has 8"),
        (["--seed", 1], "the seed"),
        (["--no-shuffle"], "shuffling"),
        (["--loss", '{"class_name": "SparseCategoricalCrossentropy"}'], "the loss"),
        (["--learning-rate", 0.5], "the learning rate: rank 0 has 0.1, but another has 0.5"),
        (["--optimizer", "adam", "--learning-rate", 0.1], "the optimizer"),
        (["--metrics", "accuracy"], "the metrics"),
        (["--freeze", "hidden"], "what is frozen"),
        (["--class-weight", "1=3"], "the class weights"),
        (["--validation-split", 0.25], "the validation data"),
        (["--early-stopping", 1], "early stopping"),
        (["--reduce-on-plateau", 1], "plateau"),
    ],
)
def test_ranks_refuse_other_settings(tmp_path, extra, words):
    common = [classifier(tmp_path), *labelled(tmp_path, X, CLASSES)]
    assert words in refusal(tmp_path, common, [*common, *extra])


@pytest.mark.parametrize("to", ["keras_v3", "saved_model", "frozen_graph"])
def test_ranks_refuse_other_weights(tmp_path, to):
    layers = Layers([3]).dense("head", 3, 3)
    rest = [*labelled(tmp_path, X, ONE_HOT), "--loss", "mse"]
    models = [tmp_path / f"{rank}-{FORMATS[to]}" for rank in range(2)]
    for model in models:
        layers.weights["head/bias"][1] += 1e-3
        report("convert", layers.save(tmp_path / "web"), "--to", to, "-o", model)
    assert "weights: rank 0" in refusal(tmp_path, [models[0], *rest], [models[1], *rest])


def test_ranks_refuse_another_state_of_the_optimizer(tmp_path):
    data = labelled(tmp_path, X, CLASSES)
    still = [classifier(tmp_path), *data, "--learning-rate", 1e-30]
    models = [tmp_path / "one", tmp_path / "two"]
    for epochs, model in enumerate(models, 1):
        report("train", *still, "--epochs", epochs, "-o", model)
    assert "the optimizer's state" in refusal(tmp_path, [models[0], *data], [models[1], *data])


def test_ranks_may_read_copies_but_not_other_data(tmp_path):
    arguments = []
    for name, x in {"first": X, "copy": X, "other": X[::-1]}.items():
        (tmp_path / name).mkdir()
        arguments.append([classifier(tmp_path / name), *labelled(tmp_path / name, x, CLASSES)])
    assert "the training inputs" in refusal(tmp_path, arguments[0], arguments[2])
    first, copy = (command_for(1, *a, "-o", tmp_path / "out", "--json") for a in arguments[:2])
    assert launch([*first, ":", *copy])["end"] == "completed"


def test_all_ranks_go_back_from_an_overflow_on_one(tmp_path):
    model = Layers([3]).dense("head", 3, 3).save(tmp_path / "model", training=compiled("mse"))
    x = X.copy()
    x[-1] = 1e30
    arguments = [model, *labelled(tmp_path, x, ONE_HOT), "--no-shuffle", "--batch-size", 8]
    result = train(2, *arguments, "-o", tmp_path / "out", status=1)
    assert (result["end"], result["findings"][0]["cause"]) == ("not-finite", "mse")
    assert "(on rank 1)" in result["findings"][0]["message"]
    assert read_weights(tmp_path / "out")["iter"] == 2


def test_a_limit_on_one_rank_stops_all_and_saves_the_model(tmp_path):
    common = [classifier(tmp_path), *labelled(tmp_path, X, CLASSES), "--epochs", 10**8, "--json"]
    common += ["-o", tmp_path / "out"]
    result = launch([*command_for(1, *common), ":", *command_for(1, *common, "--timeout", 5)], 1)
    assert (result["end"], result["findings"][0]["cause"]) == ("interrupted", "--timeout")
    assert read_weights(tmp_path / "out")["iter"] > 0


@pytest.mark.parametrize("victim", [0, 1])
def test_the_checkpoint_resumes_after_a_rank_has_died(tmp_path, victim):
    model, checkpoint = tmp_path / "model.h5", tmp_path / "best.h5"
    report("convert", classifier(tmp_path), "--to", "keras_h5", "-o", model)
    data = labelled(tmp_path, X, CLASSES)
    options = ["--epochs", 10**8, "--checkpoint", checkpoint, "-o", tmp_path / "out.h5"]
    noting_pid = ["sh", "-c", 'echo $$ > "$0/$OMPI_COMM_WORLD_RANK.pid"; exec "$@"', tmp_path]
    words = [*MPIRUN, *command_for(2, model, *data, *options, wrapper=noting_pid)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as launcher:
        try:
            next(line for line in launcher.stdout if line.startswith("epoch 3/"))
            os.kill(int((tmp_path / f"{victim}.pid").read_text()), signal.SIGKILL)
            launcher.communicate(timeout=120)
        finally:
            launcher.terminate()
    assert launcher.returncode != 0
    assert train(2, checkpoint, *data, "-o", tmp_path / "resumed.h5")["end"] == "completed"
    before, after = (report("evaluate", m, *data)["figures"]["loss"] for m in (model, checkpoint))
    assert after < before

"""The Python package, on models that need no framework."""

import html
import os
import pickle
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import trueshape
from numpy.testing import assert_allclose, assert_array_equal

from support.cli import data_arguments, predict, report
from support.faulty import constant, node, placeholder, write_graph
from support.models import Layers, compiled, read_weights, unet
from support.packages import EXAMPLES

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(22, 4)).astype("float32")
Y = np.arange(22) % 3
LOSS = "sparse_categorical_crossentropy"


@pytest.fixture
def path(tmp_path):
    layers = Layers([4]).dense("inner", 4, 6, "tanh").dense("head", 6, 3, "softmax")
    return layers.save(tmp_path / "classifier", training=compiled(LOSS, "Adam"))


def batches(size=5):
    return ((X[i : i + size], Y[i : i + size]) for i in range(0, len(X), size))


def codes(findings):
    return [finding.code for finding in findings]


def test_predict_takes_any_layout_and_gives_what_the_command_does(path, tmp_path):
    model = trueshape.load(path)
    expected = predict(path, [X], tmp_path)["head"]
    unaligned = np.frombuffer(b"\0" + X.tobytes(), "float32", offset=1).reshape(X.shape)
    np.save(tmp_path / "x.npy", X)
    forms = [X, [X], {"x": X}, X.tolist(), X.astype(">f8"), np.asfortranarray(X), unaligned]
    for x in [*forms, tmp_path / "x.npy", np.load(tmp_path / "x.npy", mmap_mode="r")]:
        assert_array_equal(model.predict(x), expected)
    inner, head = model.predict(X, batch_size=7, outputs=["inner", "head"])
    assert inner.shape == (22, 6)
    assert_allclose(head, expected, atol=1e-6)


def test_results_are_the_callers_own_and_outlive_the_model(path):
    model = trueshape.load(path)
    first = model.predict(X)
    kept = first.copy()
    model.predict(-X)[:] = 0
    del model
    assert not first.flags.owndata
    assert_array_equal(first, kept)


def test_strings_and_a_graphs_outputs_by_name(tmp_path):
    (tmp_path / "graph.pbtxt").write_text("""
    node { name: "text" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }
    node { name: "length" op: "StringLength" input: "text" }
    node { name: "masked" op: "StaticRegexReplace" input: "text"
           attr { key: "pattern" value { s: "b+" } } attr { key: "rewrite" value { s: "*" } } }""")
    outputs = trueshape.load(tmp_path / "graph.pbtxt").predict([["abbc", "é"]])
    assert outputs["length"].tolist() == [[4, 2]]
    assert outputs["masked"].tolist() == [[b"a*c", "é".encode()]]


def test_errors_carry_findings(path):
    model = trueshape.load(path)
    with pytest.raises(trueshape.Error, match=r"error\[input-shape\]") as raised:
        model.predict(X[:, :3])
    assert pickle.loads(pickle.dumps(raised.value)).findings == raised.value.findings
    assert codes(trueshape.check(path / "nothing.h5").findings) == ["bad-file"]
    with pytest.raises(trueshape.Error, match="label-range"):
        model.fit(X, Y + 1)
    with pytest.raises(trueshape.Error, match="sample-count"):
        model.fit(X, np.tile(Y, 2), validation_split=0.2)
    with pytest.raises(trueshape.Error, match="threads"):
        trueshape.load(path, threads=0)
    with pytest.raises(TypeError, match="may be Python code"):
        model.compile(optimizer=object())
    with pytest.raises(TypeError, match="datetime64"):
        model.predict(np.zeros((1, 4), "datetime64[s]"))


def test_a_warning_comes_once(path):
    model = trueshape.load(path)
    with pytest.warns(trueshape.FindingWarning) as caught:
        for rows in (1, 2):
            model.predict(np.full((rows, 4), np.nan, "float32"))
    assert [(w.message.finding.code, w.filename) for w in caught] == [("not-finite", __file__)]


def test_a_report_is_the_commands_and_draws_itself(tmp_path):
    path = unet(2).save(tmp_path / "unet")
    checked = trueshape.load(path, shapes={"image": (None, "h", "w", 1)}).check()
    assert checked and list(checked.requires) == report("check", path)["requires"]
    wrong = trueshape.check(path, np.zeros((1, 6, 8, 1)))
    assert not wrong and wrong.findings[0].trace[0].shape == (1, 6, 8, 1)
    assert '"name": "join1"' in wrong.html().replace('":"', '": "')
    assert html.escape(wrong.html()) in wrong._repr_html_()
    with pytest.raises(trueshape.Error):
        wrong.raise_on_error()


def test_summary(path):
    lines = []
    model = trueshape.load(path, shapes=(8, 4))
    model.summary(print_fn=lines.append)
    assert "[8, 6]" in lines[0] and model.count_params() == 51
    assert model.outputs == (trueshape.TensorInfo("head", "float32", (8, 3)),)


def test_arrays_and_generators_train_as_the_command_does(path, tmp_path):
    data = [*data_arguments(tmp_path, [X]), *data_arguments(tmp_path, [Y], "--label")]
    flags = ["--epochs", 2, "--batch-size", 5, "--no-shuffle", "--class-weight", "0=3"]
    expected = report("train", path, *data, *flags, "-o", tmp_path / "trained")["history"]
    trained = trueshape.load(tmp_path / "trained")

    at_once, streamed = trueshape.load(path), trueshape.load(path)
    history = at_once.fit(X, Y, 5, epochs=2, shuffle=False, class_weight={0: 3}).history
    assert_allclose(history["loss"], expected["loss"], rtol=1e-6)
    streamed.fit(batches(), class_weight={0: 3})
    streamed.save(tmp_path / "halfway")
    resumed = trueshape.load(tmp_path / "halfway")
    for model in (streamed, resumed):
        model.fit(batches(), class_weight={0: 3})
    for model in (at_once, streamed, resumed):
        assert_allclose(model.predict(X), trained.predict(X), atol=1e-6)

    loss = -np.log(trained.predict(X)[np.arange(22), Y]).mean()
    assert trained.evaluate(X, Y) == pytest.approx(loss) == trained.evaluate(batches())


def test_batches_may_differ_in_shape_and_go_on_from_epoch_to_epoch(tmp_path):
    layers = Layers([None, 2]).add("GlobalAveragePooling1D", "pool").dense("head", 2, 1)
    model = trueshape.load(layers.save(tmp_path / "any_length"))
    model.compile("sgd", "mse", learning_rate=0.1)
    lengths = iter(range(1, 100))
    stream = ((np.ones((2, n, 2)), np.full((2, 1), 3.0)) for n in lengths)
    losses = model.fit(stream, epochs=3, steps_per_epoch=4).history["loss"]
    assert next(lengths) == 13 and losses[2] < losses[0] / 100
    with pytest.raises(ValueError, match="serves only once"):
        model.fit(iter([(np.ones((2, 1, 2)), np.ones((2, 1)))]), epochs=2)


def test_callbacks_see_the_model_and_steer_it(path):
    class Steer(trueshape.Callback):
        def on_epoch_end(self, epoch, logs):
            seen.append((self.model.predict(X), logs["val_loss"], self.model.evaluate(X, Y)))
            self.model.optimizer.learning_rate = 0.1 if epoch == 0 else 0
            self.model.stop_training = epoch == 2

    seen = []
    history = trueshape.load(path).fit(X, Y, epochs=9, callbacks=[Steer()], validation_data=(X, Y))
    assert history.epoch == [0, 1, 2]
    assert [validated for _, validated, _ in seen] == [evaluated for _, _, evaluated in seen]
    assert not np.allclose(seen[0][0], seen[1][0])
    assert_array_equal(seen[1][0], seen[2][0])


@pytest.mark.parametrize(
    ("spoilt", "code"),
    [
        ((X[:5] * np.nan, Y[:5]), "not-finite"),
        ((X[:5], Y[:5] + 7), "label-range"),
        ((X[:5], Y[:5].astype(str)), "input-dtype"),
    ],
)
def test_a_bad_batch_among_good_ones_leaves_finite_weights(path, spoilt, code):
    model = trueshape.load(path)
    with pytest.raises(trueshape.Error) as raised:
        model.fit(iter([(X[:5], Y[:5]), spoilt]))
    assert code in codes(raised.value.findings)
    assert np.isfinite(model.fit(X, Y).history["loss"]).all()


@pytest.mark.parametrize("good_steps", [1, 30, 300])
def test_nan_in_a_batch_costs_none_of_the_steps_before_it(path, good_steps):
    def stream(spoilt):
        for step in range(good_steps):
            yield X[step % 7 :][:5], Y[step % 7 :][:5]
        yield from spoilt

    class Slower(trueshape.Callback):
        def on_epoch_begin(self, epoch, logs):
            self.model.optimizer.learning_rate = 0.01 / (1 + epoch % 3)

    settings = {"steps_per_epoch": 1, "callbacks": [Slower()], "verbose": 0}
    model, expected = trueshape.load(path), trueshape.load(path)
    expected.fit(stream([]), epochs=good_steps, **settings)
    with pytest.raises(trueshape.Error, match=r"`inner` \(Dense\) was given NaN"):
        model.fit(stream([(X[:5] * np.nan, Y[:5])]), epochs=999, **settings)
    assert model.history == expected.history
    for both in (model, expected):
        both.optimizer.learning_rate = 0.01
        both.fit(X, Y, shuffle=False)  # which shows the optimizer's state too
    assert_array_equal(model.predict(X), expected.predict(X))


@pytest.mark.parametrize("validates", [False, True])
def test_fit_names_the_layer_that_overflows_as_the_command_does(tmp_path, validates):
    layers = Layers([4]).add("Activation", "overflows", activation="exponential").dense("y", 4, 1)
    path = layers.save(tmp_path / "model", training=compiled("mse"))
    x, y = np.concatenate([X[:12], np.full((4, 4), 200, "float32"), X[:4]]), X[:20, :1]
    data = [*data_arguments(tmp_path, [x]), *data_arguments(tmp_path, [y], "--label")]
    flags = ["--batch-size", 4, "--no-shuffle", *["--validation-split", 0.2] * validates]
    [said] = report("train", path, *data, *flags, "-o", tmp_path / "out", status=1)["findings"]

    model = trueshape.load(path)
    with pytest.raises(trueshape.Error) as raised:
        model.fit(x, y, 4, shuffle=False, validation_split=0.2 * validates)
    [finding] = raised.value.findings
    assert (finding.cause, finding.message) == ("overflows", said["message"])
    assert_array_equal(model.predict(X), trueshape.load(tmp_path / "out").predict(X))


def test_validation_gives_the_figures_that_the_command_does(path, tmp_path):
    data = [*data_arguments(tmp_path, [X]), *data_arguments(tmp_path, [Y], "--label")]
    flags = ["--epochs", 3, "--batch-size", 5, "--no-shuffle", "--validation-split", 0.3]
    expected = report("train", path, *data, *flags, "-o", tmp_path / "trained")["history"]
    history = trueshape.load(path).fit(X, Y, 5, 3, shuffle=False, validation_split=0.3)
    assert history.history == expected


def test_a_callback_may_compile_the_model_but_not_fit_it(path):
    class Freeze(trueshape.Callback):
        def on_epoch_end(self, epoch, logs):
            seen.append([self.model.predict(X, outputs=name) for name in ("inner", "head")])
            self.model.compile(freeze="inner")
            with pytest.raises(RuntimeError, match="training already"):
                self.model.fit(X, Y)

    seen = []
    history = trueshape.load(path).fit(X, Y, epochs=4, initial_epoch=2, callbacks=[Freeze()])
    assert history.epoch == [2, 3]
    assert [np.array_equal(*outputs) for outputs in zip(*seen, strict=True)] == [True, False]


@pytest.mark.parametrize("saves_each_epoch", [False, True])
def test_weights_that_the_last_step_spoils_are_neither_kept_nor_saved(tmp_path, saves_each_epoch):
    class Saver(trueshape.Callback):
        def on_epoch_end(self, epoch, logs):
            self.model.save(tmp_path / "saved")

    model = trueshape.load(Layers([1]).dense("y", 1, 1).save(tmp_path / "line"))
    model.compile("sgd", "mae", learning_rate=1e30)  # the loss is finite, and the update is not
    before = model.predict(X[:, :1])
    with pytest.raises(trueshape.Error, match="not-finite"):
        model.fit(np.full((1, 1), 1e30), np.zeros((1, 1)), callbacks=[Saver()] * saves_each_epoch)
    assert_array_equal(model.predict(X[:, :1]), before)
    assert not (tmp_path / "saved").exists()


def test_ctrl_c_keeps_what_has_been_learnt(path):
    def stream():
        yield from batches()
        raise KeyboardInterrupt

    model, expected = trueshape.load(path), trueshape.load(path)
    expected.fit(batches())
    with pytest.raises(KeyboardInterrupt):
        model.fit(stream())
    assert_array_equal(model.predict(X), expected.predict(X))


def test_each_epoch_is_validated_on_the_same_batches(path):
    class Validation:
        def __iter__(self):
            return batches()

    model = trueshape.load(path)
    model.compile(learning_rate=0)
    model.fit(X, Y, epochs=3, validation_data=Validation(), validation_steps=2)
    assert model.history.history["val_loss"] == pytest.approx([model.evaluate(X[:10], Y[:10])] * 3)


def test_save_replaces_a_model_but_no_other_file(path, tmp_path):
    model, site = trueshape.load(path), tmp_path / "site"
    for format in ("saved_model", "tfjs_layers_model", "tfjs_layers_model"):
        model.save(site, format=format)
        assert trueshape.load(site).format == format
    model.save(path)
    (site / "config.json").write_text("mine")
    with pytest.raises(trueshape.Error, match=r"config\.json"):
        model.save(site, format="keras_v3")
    with pytest.raises(trueshape.Error, match=r"as a \.onnx file"):
        model.save(tmp_path / "model.onnx")
    assert (site / "config.json").read_text() == "mine"
    assert_array_equal(trueshape.load(site).predict(X), trueshape.load(path).predict(X))


def test_a_long_prediction_lets_threads_run_and_signals_in(tmp_path):
    layers = Layers([64, 64, 1]).conv("a", 1, 64).conv("b", 64, 64).conv("c", 64, 64)
    model = trueshape.load(layers.add("GlobalMaxPooling2D", "pool").save(tmp_path / "slow"))
    x = np.zeros((8000, 64, 64, 1), "float32")
    handled, ended = [], threading.Event()

    def interrupt_at_last(*_):
        handled.append(None)
        if len(handled) == 6:
            raise KeyboardInterrupt

    def pester():
        while not ended.is_set():
            os.kill(os.getpid(), signal.SIGUSR1)
            time.sleep(0.02)

    usual = signal.signal(signal.SIGUSR1, interrupt_at_last)
    thread = threading.Thread(target=pester)
    try:
        # Signals that wait for the call's end are handled as one.
        with pytest.raises(KeyboardInterrupt):
            thread.start()
            model.predict(x, batch_size=1)
    finally:
        ended.set()
        thread.join()
        signal.signal(signal.SIGUSR1, usual)


def test_threads_share_a_model(path):
    model = trueshape.load(path)
    parts = [X[: 1 + n % 7] for n in range(200)]
    with ThreadPoolExecutor(4) as pool:
        for part, result in zip(parts, pool.map(model.predict, parts), strict=True):
            assert_array_equal(result, model.predict(part))


def test_100_000_calls_leak_nothing(path):
    model = trueshape.load(path, threads=1)

    def memory_after(calls):
        for _ in range(calls):
            model.predict(X[:1])
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    before = memory_after(1000)
    assert memory_after(100_000) - before < 1e6


def test_fix_convert_and_diff(tmp_path):
    source = EXAMPLES / "shapes.keras"
    images, one_hot = np.load(EXAMPLES / "drawings.npz")["image"], np.load(EXAMPLES / "one_hot.npy")
    model = trueshape.load(source)
    fixed = trueshape.fix(model, images, one_hot)
    assert "categorical_crossentropy" in fixed.changes[0].description
    assert str(fixed) == f"- {fixed.changes[0].description}"
    assert fixed.model.check(images, one_hot).ok and not model.check(images, one_hot).ok

    assert trueshape.convert(source, tmp_path / "frozen.pb").difference < 1e-4
    with pytest.raises(trueshape.Error, match="exists already"):
        trueshape.convert(source, tmp_path / "frozen.pb")
    small = trueshape.convert(model, tmp_path / "web", "tfjs_graph_model", quantize="uint8")
    assert small.quantization_error > 0
    assert trueshape.diff(source, tmp_path / "frozen.pb", images).report.ok

    fixed.model.fit(images, one_hot)
    with pytest.warns(trueshape.FindingWarning, match="optimizer's state is left out"):
        fixed.model.save(tmp_path / "tuned.h5")
    assert trueshape.load(tmp_path / "tuned.h5").format == "keras_h5"
    comparison = trueshape.diff(source, tmp_path / "tuned.h5")
    assert codes(comparison.report.findings) == ["outputs-differ"]
    assert str(comparison).startswith(f"{comparison.report.findings[0]}\ntensors that agree: ")


def test_labels_may_have_the_steps_first_as_a_graphs_output_does(tmp_path):
    kernel = constant("kernel", "FLOAT", "float_val: 0.5", 2, 2)
    order = constant("order", "INT32", "int_val: [1, 0, 2]", 3)
    nodes = [placeholder(-1, 4, 2), kernel, order, node("steps", "Transpose", "x", "order")]
    path = write_graph(
        tmp_path / "model.pbtxt", [*nodes, node("y", "BatchMatMulV2", "steps", "kernel")]
    )
    model = trueshape.load(path)
    model.compile("sgd", "mse")
    for count in (4, 6):
        x = np.random.default_rng(0).normal(size=(count, 4, 2))
        labels = model.predict(x) + 1
        assert model.evaluate(x, labels, batch_size=4) == pytest.approx(1)
        history = model.fit(x, labels, batch_size=count - 1, validation_split=0.1, verbose=0)
        assert history.history["loss"][0] == pytest.approx(1)


def test_the_state_of_an_optimizer_is_left_out_as_asked(tmp_path):
    model = trueshape.load(Layers([3]).dense("line", 3, 3).save(tmp_path / "source"))
    model.compile("adam", "mse")
    model.fit(np.ones((2, 3), "float32"), np.ones((2, 3), "float32"), verbose=0)
    trueshape.convert(model, tmp_path / "plain", "tfjs_layers_model")
    trueshape.convert(model, tmp_path / "asked", "tfjs_layers_model", include_optimizer=True)
    model.save(tmp_path / "saved")
    model.save(tmp_path / "bare", include_optimizer=False)
    names = ["plain", "asked", "saved", "bare"]
    assert [len(read_weights(tmp_path / name)) > 2 for name in names] == [False, True, True, False]

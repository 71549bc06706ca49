"""What the commands write, what they replace, and what they leave alone."""

import os
import resource
import shutil
import signal
import subprocess
from itertools import count, pairwise

import numpy as np
import pytest

from support.cli import BINARY, FORMATS, ROOT, contents, data_arguments, predict, report, trueshape
from support.models import Layers, compiled

X = np.ones((2, 8), "float32")
WRITERS = ["convert", "fix", "train"]
FOLDER_FORMATS = ["meta_graph", "keras_v3", "tfjs_graph_model", "saved_model", "tfjs_layers_model"]


def dense(folder, scale=1):
    model = Layers([8]).dense("y", 8, 8)
    model.weights = {name: scale * weight for name, weight in model.weights.items()}
    return model.save(folder, training=compiled("mse"))


@pytest.fixture
def source(tmp_path):
    return dense(tmp_path / "source")


@pytest.fixture
def writers(source, tmp_path):
    """The commands that write a model, without their outputs."""
    data = data_arguments(tmp_path, [X]) + data_arguments(tmp_path, [X], "--label")
    return {name: [name, source, *(data if name == "train" else [])] for name in WRITERS}


def refusal(*arguments, status, folder):
    """The first finding of a command that must change nothing."""
    before = contents(folder)
    result = report(*arguments, status=status)
    assert contents(folder) == before and not result.get("history")
    return result["findings"][0]


def mode(path):
    return path.stat().st_mode & 0o777


@pytest.mark.parametrize("to", FORMATS)
@pytest.mark.parametrize("command", WRITERS)
def test_only_force_replaces_a_model(writers, tmp_path, command, to):
    out = tmp_path / FORMATS[to]
    trueshape("convert", dense(tmp_path / "other", 2), "--to", to, "-o", out)
    before = contents(tmp_path)
    arguments = [*writers[command], "--to", to, "-o", out]
    assert "--force" in refusal(*arguments, status=1, folder=tmp_path)["help"]
    trueshape(*arguments, "--force")
    assert contents(tmp_path) != before


@pytest.mark.parametrize("command", ["fix", "train"])
@pytest.mark.parametrize(("read", "written"), [("", ""), ("model.json", ""), ("", "model.json")])
def test_only_force_replaces_the_source(writers, tmp_path, command, read, written):
    name, folder, *rest = writers[command]
    arguments = [name, folder / read, *rest, "-o", folder / written]
    assert "would overwrite" in refusal(*arguments, status=2, folder=tmp_path)["message"]
    trueshape(*arguments, "--force")
    assert report("check", folder)["verdict"] == "ok" and not (folder / "weights.bin").exists()


def test_each_format_replaces_the_last_and_none_of_the_users_files(source, tmp_path):
    site = tmp_path / "site"
    own = [
        "assets/photos/only.jpg",
        "assets/layers/map.json",
        "variables/notes.txt",
        "index.html",
        "a.h5",
    ]
    for name in own:
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(name)
    mine = contents(site)
    for to in [*FOLDER_FORMATS, *reversed(FOLDER_FORMATS)]:
        trueshape("convert", source, "--to", to, "-o", site, "--force")
        assert report("check", site)["format"] == to
        trueshape("convert", source, "--to", to, "-o", f"{tmp_path / to}/", "--force")
        assert contents(site) == contents(tmp_path / to) | mine


@pytest.mark.parametrize(
    ("to", "name"),
    [
        ("keras_v3", "config.json"),
        ("keras_v3", "metadata.json"),
        ("keras_v3", "model.weights.h5"),
        ("keras_v3", "model.json"),
        ("tfjs_layers_model", "model.json"),
        ("tfjs_layers_model", "group1-shard1of1.bin"),
        ("saved_model", "variables"),
        ("saved_model", "variables/variables.index"),
        ("meta_graph", "checkpoint"),
    ],
)
@pytest.mark.parametrize("command", WRITERS)
def test_not_even_force_touches_a_file_that_is_no_models(writers, tmp_path, command, to, name):
    site = tmp_path / "site"
    (site / name).parent.mkdir(parents=True)
    (site / name).write_text('{"mine": true}')
    arguments = [*writers[command], "--to", to, "-o", site, "--force"]
    assert refusal(*arguments, status=2, folder=tmp_path)["cause"] == str(site / name)


def test_the_optimizers_shard_is_foreseen_too(writers, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "optimizer-shard1of1.bin").write_text("mine")
    refusal(*writers["train"], "-o", tmp_path / "site", status=2, folder=tmp_path)


def test_models_side_by_side_keep_their_files(source, tmp_path):
    site = tmp_path / "site"
    convert = ["convert", source, "--to", "tfjs_graph_model", "--force", "-o"]
    trueshape(*convert, site)
    shutil.copy(site / "model.json", site / "backup.json")
    assert "shard" in refusal(*convert, site, status=2, folder=tmp_path)["cause"]

    (site / "backup.json").unlink()
    trueshape("convert", source, "--to", "saved_model", "-o", tmp_path / "saved")
    shutil.copytree(tmp_path / "saved", site, dirs_exist_ok=True)
    assert "in place of" in refusal(*convert, site, status=2, folder=tmp_path)["message"]
    trueshape(*convert, site / "model.json")
    assert contents(site).items() >= contents(tmp_path / "saved").items()


@pytest.mark.parametrize("names", [["model.json"], ["config.json", "model.weights.h5"]])
def test_no_checkpoint_is_written_where_other_files_would_hide_it(source, tmp_path, names):
    run = tmp_path / "run"
    run.mkdir()
    for name in names:
        (run / name).write_text("{}")
    finding = refusal("convert", source, "--to", "meta_graph", "-o", run, status=2, folder=tmp_path)
    assert "in place of" in finding["message"] and finding["cause"] == str(run / names[0])


@pytest.mark.parametrize("to", FORMATS)
def test_a_private_model_stays_private_and_a_link_a_link(source, tmp_path, to):
    store, link = tmp_path / "store", tmp_path / FORMATS[to]
    store.mkdir()
    trueshape("convert", dense(tmp_path / "other", 2), "--to", to, "-o", store / FORMATS[to])
    for entry in store.iterdir():
        (tmp_path / entry.name).symlink_to(f"store/{entry.name}")
    for name in contents(store):
        (store / name).chmod(0o600)
    shards = ["--weight_shard_size_bytes", 100] if to.startswith("tfjs") else []
    trueshape("convert", source, "--to", to, *shards, "-o", link, "--force")
    assert link.is_symlink() and {mode(store / name) for name in contents(store)} == {0o600}
    assert report("diff", source, store / FORMATS[to])["largest_difference"] < 1e-6


def test_a_link_to_nowhere_is_written_through_but_a_stray_one_is_not(source, tmp_path):
    (tmp_path / "latest.keras").symlink_to("v1.keras")
    trueshape("convert", source, "-o", tmp_path / "latest.keras")
    assert report("check", tmp_path / "v1.keras")["format"] == "keras_v3"

    web = dense(tmp_path / "web")
    (web / "group1-shard1of1.bin").symlink_to(tmp_path / "v1.keras")
    refusal("fix", source, "-o", web, "--force", status=2, folder=tmp_path)

    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "model.json").symlink_to(dense(tmp_path / "shared") / "model.json")
    refusal("fix", source, "-o", tmp_path / "site", "--force", status=2, folder=tmp_path)


@pytest.mark.parametrize("command", WRITERS)
def test_the_ending_says_what_is_written(writers, tmp_path, command):
    named = {"a.H5": "keras_h5", "a.hdf5": "keras_h5", "a.keras": "keras_v3"}
    named |= {"a.pbtxt": "frozen_graph", "a.ckpt": "meta_graph", "a.json": "tfjs_layers_model"}
    for name, format in named.items():
        trueshape(*writers[command], "-o", tmp_path / name)
        assert report("check", tmp_path / name)["format"] == format
    for name in ("b.onnx", "b.TFLite", "b.zip", "b.npz", "b.weights.h5"):
        finding = refusal(*writers[command], "-o", tmp_path / name, status=2, folder=tmp_path)
        assert "does not write" in finding["message"]
    contrary = [*writers[command], "--to", "saved_model", "-o"]
    assert "keras_h5" in refusal(*contrary, tmp_path / "b.h5", status=2, folder=tmp_path)["message"]
    (tmp_path / "next.js").mkdir()
    for folder in ("mobilenet_1.0", "next.js"):
        trueshape(*contrary, tmp_path / folder)


@pytest.fixture
def results(writers, source, tmp_path):
    """By its ending, a command that writes a result to the path that follows."""
    train = [*writers["train"], "-o", tmp_path / "trained", "--force"]
    run = ["run", source, *data_arguments(tmp_path, [X])]
    return {
        "history.json": [*train, "--history"],
        "plot.svg": [*train, "--plot"],
        "out.npz": [*run, "-o"],
        "out.npy": [*run, "-o"],
        "page.html": ["check", source, "--html"],
        "trace.json": ["bench", source, "--runs", 1, "--trace"],
    }


@pytest.mark.parametrize(
    "name", ["history.json", "plot.svg", "out.npz", "out.npy", "page.html", "trace.json"]
)
def test_a_result_replaces_only_its_own_kind(results, tmp_path, name):
    *command, flag = [word for word in results[name] if word != "--force"]
    path = tmp_path / name
    for _ in range(2):
        trueshape(*command, flag, path)
        shutil.rmtree(tmp_path / "trained", ignore_errors=True)
        path.chmod(0o640)
    path.write_text('{"mine": true}')
    assert "--force" in refusal(*command, flag, path, status=1, folder=tmp_path)["help"]
    refusal(*command, flag, tmp_path / "result.csv", status=2, folder=tmp_path)
    refusal(*command, flag, tmp_path / "absent" / name, status=1, folder=tmp_path)
    trueshape(*command, flag, path, "--force")
    assert path.read_bytes() != b'{"mine": true}' and mode(path) == 0o640


def test_run_writes_one_array_and_spares_its_input(source, tmp_path):
    run = ["run", source, *data_arguments(tmp_path, [X]), "-o"]
    trueshape(*run, tmp_path / "y.npy")
    np.testing.assert_equal(np.load(tmp_path / "y.npy"), predict(source, [X], tmp_path)["y"])
    refusal(*run, tmp_path / "input0.npy", status=2, folder=tmp_path)
    for save, name in [(np.save, "labels.npy"), (np.savez, "dataset.npz")]:
        save(tmp_path / name, X)
        refusal(*run, tmp_path / name, status=1, folder=tmp_path)
    both = ["--output", "x", "--output", "y"]
    assert ".npz" in refusal(*run, tmp_path / "y.npy", *both, status=2, folder=tmp_path)["message"]


def test_two_outputs_cannot_share_a_path(writers, tmp_path):
    for out in (tmp_path / "model.json", tmp_path):
        clash = ["-o", out, "--history", f"{tmp_path}/./model.json"]
        assert refusal(*writers["train"], *clash, status=2, folder=tmp_path)["cause"] == "--history"


@pytest.mark.parametrize("to", FORMATS)
@pytest.mark.parametrize("command", WRITERS)
def test_a_full_disk_harms_nothing(writers, tmp_path, command, to):
    arguments = [*writers[command], "--to", to, "-o", tmp_path / FORMATS[to], "--force"]
    trueshape(*arguments)
    before = contents(tmp_path)
    for size in (0, 200):  # the weights alone take more

        def limit(size=size):
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)

        done = subprocess.run(
            [BINARY, *arguments], preexec_fn=limit, capture_output=True, text=True
        )
        assert done.returncode == 1 and "cannot write" in done.stderr and ".part" not in done.stderr
        assert contents(tmp_path) == before and "epoch" not in done.stdout


@pytest.mark.parametrize(
    ("old", "new"), [*zip(FOLDER_FORMATS, FOLDER_FORMATS, strict=True), *pairwise(FOLDER_FORMATS)]
)
def test_a_kill_at_any_rename_leaves_no_mixture_that_loads(source, tmp_path, old, new):
    # Neither its configuration nor its weights are those of the source.
    earlier = Layers([8]).add("Rescaling", "scale", scale=3.0).dense("y", 8, 8)
    earlier.weights = {name: 5 * weight for name, weight in earlier.weights.items()}
    earlier, site = earlier.save(tmp_path / "earlier"), tmp_path / "site"
    trueshape("convert", earlier, "--to", old, "-o", f"{tmp_path / 'kept'}/")
    answers = [predict(model, [X], tmp_path)["y"] for model in (earlier, source)]
    convert = ["convert", source, "--to", new, "-o", site, "--force"]
    run = ["run", site, *data_arguments(tmp_path, [X]), "-o", tmp_path / "y.npy"]
    for nth in count(1):
        shutil.rmtree(site, ignore_errors=True)
        shutil.copytree(tmp_path / "kept", site)
        kill = ["strace", "-o", os.devnull, f"--inject=/^rename:signal=KILL:when={nth}"]
        # LeakSanitizer cannot work in a process that is being traced.
        done = subprocess.run([*kill, "-E", "ASAN_OPTIONS=detect_leaks=0", BINARY, *convert])
        if done.returncode == 0:
            break
        assert done.returncode == -signal.SIGKILL
        if trueshape(*run, status=None).returncode == 0:
            assert any(np.allclose(np.load(tmp_path / "y.npy"), y, atol=1e-5) for y in answers)
        trueshape(*convert)
    assert nth > 4


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["--version"],
        ["--completion"],
        ["explain", "bad-file"],
        ["inspect", "shapes.keras"],
        ["check", "shapes.keras", "--json"],
        ["check", "shapes.keras", "--sarif"],
        ["run", "shapes.keras", "--input", "triangle.png"],
    ],
)
def test_what_cannot_be_printed_is_a_failure(arguments):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [BINARY, *arguments], stdout=full, stderr=subprocess.PIPE, cwd=ROOT / "examples"
        )
    assert done.returncode == 1 and b"No space left" in done.stderr


def test_an_asset_is_copied_again_but_replaces_no_other_file(source, tmp_path):
    saved, site = tmp_path / "saved", tmp_path / "site"
    (saved / "assets").mkdir(parents=True)
    trueshape("convert", source, "--to", "saved_model", "-o", saved)
    (saved / "assets" / "words.txt").write_text("one")
    for _ in range(2):
        trueshape("fix", saved, "-o", site, "--force")
    (site / "assets" / "words.txt").write_text("mine")
    assert (
        "words.txt" in refusal("fix", saved, "-o", site, "--force", status=2, folder=site)["cause"]
    )

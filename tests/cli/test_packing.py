"""Models as they arrive: in archives, with renamed files, in two parts, or behind links."""

import gzip
import io
import json
import shutil
import tarfile
import zipfile

import numpy as np
import pytest

from support.cli import FORMATS, ROOT, predict, report, trueshape
from support.models import Layers

X = [np.float32([[1, -2, 3, 0.5]])]


@pytest.fixture
def web(tmp_path):
    return Layers([4]).dense("hidden", 4, 3).dense("y", 3, 2).save(tmp_path / "web")


def assert_same_outputs(model, original, folder, *arguments):
    expected = predict(original, X, folder)["y"]
    np.testing.assert_allclose(predict(model, X, folder, *arguments)["y"], expected, atol=1e-6)


def refusal(*arguments, status=1):
    [finding] = report(*arguments, status=status)["findings"]
    return finding


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
@pytest.mark.parametrize("to", FORMATS)
def test_a_packed_folder(web, tmp_path, to, kind):
    version = tmp_path / "download" / "mon modèle" / "1"
    version.mkdir(parents=True)
    trueshape("convert", web, "--to", to, "-o", version / FORMATS[to])
    (version / "._out.meta").write_bytes(b"\0\5\26\7")
    (version.parent / "README.txt").write_text("A model.")
    (tmp_path / "download" / "__MACOSX").mkdir()
    (tmp_path / "download" / "__MACOSX" / "out").write_text("")
    archive = shutil.make_archive(tmp_path / "packed", kind, tmp_path / "download")
    assert report("check", archive)["format"] == to
    assert_same_outputs(archive, web, tmp_path)


@pytest.mark.parametrize("form", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_long_names_in_a_tar(web, tmp_path, form):
    with tarfile.open(tmp_path / "web.tar", "w", format=form) as archive:
        archive.add(web, "a" * 95)
    assert_same_outputs(tmp_path / "web.tar", web, tmp_path)


def test_one_file_in_gzip_whole_and_cut_short(tmp_path):
    example, packed = ROOT / "examples" / "shapes.keras", tmp_path / "shapes.gz"
    packed.write_bytes(gzip.compress(example.read_bytes()))
    assert report("check", packed) == report("check", example)
    packed.write_bytes(packed.read_bytes()[:-100])
    assert refusal("check", packed)["message"].startswith(f"{packed}: compressed data is cut short")


def test_archives_in_archives_have_a_limit(tmp_path):
    content = b"core"
    for _ in range(20):
        content = gzip.compress(content)
    (tmp_path / "onion").write_bytes(content)
    assert "nested more than 16 deep" in refusal("check", tmp_path / "onion")["message"]


def test_a_folder_of_several_models(web, tmp_path):
    for name in ("a.h5", "b.keras"):
        trueshape("convert", web, "-o", tmp_path / name)
    assert "holds 2 models; name one" in refusal("check", tmp_path)["message"]


def test_a_description_in_utf16_is_refused_by_name(web, tmp_path):
    copy = shutil.copytree(web, tmp_path / "copy")
    (copy / "model.json").write_text((web / "model.json").read_text(), "utf-16")
    assert "UTF-16; save it as UTF-8" in refusal("check", copy)["message"]


@pytest.mark.parametrize("name", ["weights (1).bin", "weights", "WEIGHTS.BIN", "weights.txt"])
def test_a_renamed_shard(web, tmp_path, name):
    copy = shutil.copytree(web, tmp_path / "copy")
    (copy / "weights.bin").rename(copy / name)
    assert_same_outputs(copy, web, tmp_path)


@pytest.mark.parametrize(
    "others",
    [{}, {"weights.h5": 1000}, {"weights (1).bin": 92, "weights (2).bin": 92}, {"other.bin": 92}],
    ids=["none", "another size", "two", "another name"],
)
def test_a_shard_is_not_guessed(web, others):
    assert (web / "weights.bin").stat().st_size == 92
    (web / "weights.bin").unlink()
    for name, size in others.items():
        (web / name).write_bytes(bytes(size))
    assert refusal("check", web)["message"].startswith(f"{web / 'weights.bin'} is missing")


@pytest.fixture
def parts(web, tmp_path):
    """The two members of a .keras file, which are what `to_json` and `save_weights` write."""
    trueshape("convert", web, "-o", tmp_path / "whole.keras")
    with zipfile.ZipFile(tmp_path / "whole.keras") as whole:
        return [
            whole.extract(name, tmp_path / name) for name in ("config.json", "model.weights.h5")
        ]


def test_an_architecture_with_its_weights(web, parts, tmp_path):
    architecture, weights = parts
    assert_same_outputs(architecture, web, tmp_path, "--weights", weights)
    for to, name in FORMATS.items():
        out = tmp_path / f"{to}-{name}"
        trueshape("convert", architecture, "--weights", weights, "--to", to, "-o", out)
        assert_same_outputs(out, web, tmp_path)


def test_either_part_alone_says_what_it_lacks(parts, web, tmp_path):
    for part, lack in zip(parts, ["no weights", "no architecture"], strict=True):
        finding = refusal("check", part)
        assert lack in finding["message"] and "--weights" in finding["help"]
    assert "no weights" in refusal("check", parts[0], "--weights", parts[0])["message"]
    trueshape("convert", web, "-o", tmp_path / "graph.pb")
    graph = refusal("check", tmp_path / "graph.pb", "--weights", parts[1], status=3)
    assert "only a Keras model" in graph["message"]


def test_weights_of_other_sizes_do_not_fit(parts, tmp_path):
    wider = Layers([4]).dense("hidden", 4, 5).dense("y", 5, 2).save(tmp_path / "wider")
    findings = report("check", wider, "--weights", parts[1], status=1)["findings"]
    assert findings[0]["code"] == "weight-shape"


def test_the_layers_of_an_h5_file_pair_up_in_order(web, tmp_path):
    trueshape("convert", web, "-o", tmp_path / "whole.h5")
    renamed = Layers([4]).dense("hidden_1", 4, 3).dense("y", 3, 2)
    renamed.weights = {}
    renamed.save(tmp_path / "renamed")
    assert_same_outputs(tmp_path / "renamed", web, tmp_path, "--weights", tmp_path / "whole.h5")


def name_shard(folder, name):
    description = json.loads((folder / "model.json").read_text())
    description["weightsManifest"][0]["paths"] = [name]
    (folder / "model.json").write_text(json.dumps(description))


@pytest.mark.parametrize("name", ["../private.bin", "sub/../../private.bin", "{}/private.bin"])
def test_a_shard_outside_the_folder(web, tmp_path, name):
    shutil.copy(web / "weights.bin", tmp_path / "private.bin")
    name_shard(web, name.format(tmp_path))
    finding = refusal("check", web)
    assert "outside its folder" in finding["message"] and finding["cause"] == str(web)


@pytest.mark.parametrize(
    ("to", "name"),
    [
        ("tfjs_graph_model", "group1-shard1of1.bin"),
        ("saved_model", "variables"),
        ("saved_model", "variables/variables.data-00000-of-00001"),
        ("keras_v3", "model.weights.h5"),
    ],
)
def test_a_link_that_leads_outside(web, tmp_path, to, name):
    out = tmp_path / "out"
    out.mkdir()
    trueshape("convert", web, "--to", to, "-o", out)
    (out / name).symlink_to((out / name).rename(tmp_path / "private"))
    assert "a link that leads out" in refusal("check", out)["message"]


def test_an_asset_that_is_a_link_is_not_copied(web, tmp_path):
    for to in ("keras_v3", "saved_model"):
        (tmp_path / to / "assets").mkdir(parents=True)
        trueshape("convert", web, "--to", to, "-o", tmp_path / to, "--force")
        (tmp_path / to / "assets" / "words.txt").symlink_to(web / "model.json")
        finding = refusal("fix", tmp_path / to, "-o", tmp_path / "fixed")
        assert "a link that leads out" in finding["message"]
        assert not (tmp_path / "fixed").exists()


def test_a_cache_where_every_file_is_a_link(web, tmp_path):
    (tmp_path / "snapshot").mkdir()
    for file in web.iterdir():
        (tmp_path / "snapshot" / file.name).symlink_to(file)
    assert_same_outputs(tmp_path / "snapshot", web, tmp_path)


def test_an_entry_that_leads_out_of_its_archive(web, tmp_path):
    trueshape("convert", web, "-o", tmp_path / "model.keras")
    with zipfile.ZipFile(tmp_path / "model.keras", "a") as archive:
        archive.writestr("assets/../../planted", "")
    with tarfile.open(tmp_path / "model.tar", "w") as archive:
        archive.add(web, "web")
        archive.addfile(tarfile.TarInfo("../planted"), io.BytesIO())
    for name in ("model.keras", "model.tar"):
        assert "planted` leads out of it" in refusal("check", tmp_path / name)["message"]

"""A model is recognised by its content, and what is not a model is named."""

import io
import pickle
import shutil
import zipfile

import pytest

from support.cli import ROOT, report, trueshape
from support.models import Layers

EXAMPLE = ROOT / "examples" / "shapes.keras"


def archive(*names):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as file:
        for name in names:
            file.writestr(name, "")
    return packed.getvalue()


def test_the_name_does_not_matter(tmp_path):
    shutil.copy(EXAMPLE, tmp_path / "modèle 1.h5")
    assert report("check", tmp_path / "modèle 1.h5")["format"] == "keras_v3"
    folder = Layers([4]).dense("y", 4, 2).save(tmp_path / "web")
    (folder / "model.json").rename(folder / "net.txt")
    assert report("check", folder)["format"] == "tfjs_layers_model"


def test_an_unpacked_keras_file(tmp_path):
    zipfile.ZipFile(EXAMPLE).extractall(tmp_path)
    assert report("check", tmp_path) == report("check", EXAMPLE)


@pytest.mark.parametrize(
    ("content", "mention"),
    [
        (b"", "empty"),
        (b"\x1c\0\0\0TFL3" + bytes(40), "TensorFlow Lite"),
        (b"\x08\x08\x12\x07pytorch\x1a\x032.1:\x00", "ONNX"),
        (archive("model/data.pkl", "model/version"), "PyTorch"),
        (pickle.dumps({"weight": 1}), "pickle"),
        (b'{\0\0\0\0\0\0\0{"weight": {}}', "safetensors"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS"),
        (b"<!DOCTYPE html><title>Not found</title>", "web page"),
        (b'{"name": "something else"}', "not a model"),
        (b"dear diary", "not a TensorFlow, Keras or TensorFlow.js model"),
        (EXAMPLE.read_bytes()[:5000], "model.bin"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_model_gets_one_finding(tmp_path, content, mention):
    path = tmp_path / "model.bin"
    path.write_bytes(content)
    result = report("check", path, status=1)
    [finding] = result["findings"]
    assert (result["verdict"], result["format"]) == ("error", None)
    assert (finding["code"], finding["cause"]) == ("bad-file", str(path))
    assert mention in finding["message"]


def test_a_missing_file_and_an_empty_folder(tmp_path):
    assert "absent.h5" in trueshape("check", tmp_path / "absent.h5", status=1).stderr
    assert "holds no" in trueshape("check", tmp_path, status=1).stderr


def test_a_short_shard(tmp_path):
    folder = Layers([4]).dense("y", 4, 2).save(tmp_path)
    (folder / "weights.bin").write_bytes(bytes(12))
    [finding] = report("check", folder, status=1)["findings"]
    assert finding["cause"].endswith("weights.bin")

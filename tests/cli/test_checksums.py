"""A flipped bit is refused wherever a file's own checksum can tell."""

import gzip
import struct
import tarfile
import zipfile
import zlib

import numpy as np
import pytest

from support.cli import FORMATS, data_arguments, report, trueshape
from support.models import Layers

VALUE = np.float32(0.375)
WEIGHTS = VALUE.tobytes() * 16
# Weights of 1 kB, and of more than `check` verifies unasked.
SMALL, LARGE = 16, 600


def saved(folder, to, width):
    layers = Layers([width]).dense("y", width, width)
    layers.weights["y/kernel"][:] = VALUE
    (folder / "model").mkdir()
    path = folder / "model" / FORMATS[to]
    trueshape("convert", layers.save(folder / "web"), "--to", to, "-o", path)
    return path


def flip(path, marker=WEIGHTS, offset=3):
    data = bytearray(path.read_bytes())
    data[data.index(marker) + offset] ^= 0x40
    path.write_bytes(data)
    return path


def stored_zip(folder):
    path = folder.with_suffix(".zip")
    with zipfile.ZipFile(path, "w") as archive:
        for file in folder.rglob("*"):
            archive.write(file, file.relative_to(folder))
    return path


def ones(folder, width):
    return data_arguments(folder, [np.ones((1, width), "float32")])


def assert_refused(*arguments, words="checksum"):
    finding = report(*arguments, status=1)["findings"][0]
    assert (finding["code"], words in finding["message"]) == ("bad-file", True), finding


@pytest.mark.parametrize("width", [SMALL, LARGE])
def test_a_keras_archive(tmp_path, width):
    model, x = flip(saved(tmp_path, "keras_v3", width)), ones(tmp_path, width)
    labels = ["--label", x[1], "--loss", "mse"]
    assert_refused("run", model, *x)
    assert_refused("evaluate", model, *x, *labels)
    assert_refused("train", model, *x, *labels, "-o", tmp_path / "out.keras")
    assert_refused("convert", model, "--no-verify", "-o", tmp_path / "out.keras")
    assert not (tmp_path / "out.keras").exists()


def test_check_verifies_the_configuration_but_leaves_large_weights_unread(tmp_path):
    model = flip(saved(tmp_path, "keras_v3", LARGE))
    assert report("check", model)["verdict"] == "ok"
    assert_refused("check", flip(model, b'"linear"'))


@pytest.mark.parametrize("to", FORMATS)
def test_any_model_in_a_zip_that_is_not_compressed(tmp_path, to):
    archive = stored_zip(saved(tmp_path, to, LARGE).parent)
    trueshape("run", archive, *ones(tmp_path, LARGE))
    assert_refused("run", flip(archive), *ones(tmp_path, LARGE))


@pytest.mark.parametrize("to", ["saved_model", "meta_graph"])
def test_a_checkpoints_tensors(tmp_path, to):
    model = saved(tmp_path, to, LARGE)
    flip(next(model.parent.rglob("*.data-*")))
    assert_refused("run", model, *ones(tmp_path, LARGE))


def test_a_tars_headers(tmp_path):
    archive = tmp_path / "model.tar"
    with tarfile.open(archive, "w") as tar:
        tar.add(saved(tmp_path, "keras_h5", SMALL), "model.h5")
    assert_refused("check", flip(archive, b"model.h5\0", 0))


def test_what_is_deflated(tmp_path):
    """Level 0 leaves the bytes as they are, so that only the checksum can tell."""
    model, packed = saved(tmp_path, "keras_h5", SMALL), tmp_path / "packed"
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=0) as archive:
        archive.write(model, model.name)
    assert_refused("check", flip(packed))
    packed.write_bytes(gzip.compress(model.read_bytes(), 0))
    assert_refused("check", flip(packed), words="incorrect data check")


@pytest.mark.parametrize("command", ["check", "run"])
def test_arrays_in_an_npz(tmp_path, command):
    np.savez(tmp_path / "x.npz", x=np.full((20_000, SMALL), VALUE))
    model = Layers([SMALL]).dense("y", SMALL, 1).save(tmp_path / "web")
    assert_refused(command, model, "--input", flip(tmp_path / "x.npz"))


def test_the_pixels_of_a_png_whose_chunks_are_sound(tmp_path):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    packed = zlib.compress(b"\0A", 0).replace(b"\0A", b"\0B", 1)
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0))
    # With the sum in a chunk of its own, libpng has its pixels before it meets that.
    pixels = chunk(b"IDAT", packed[:-4]) + chunk(b"IDAT", packed[-4:])
    (tmp_path / "x.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b""))
    model = Layers([1, 1, 1]).dense("y", 1, 1).save(tmp_path / "web")
    assert_refused("run", model, "--input", tmp_path / "x.png", words="corrupt PNG")

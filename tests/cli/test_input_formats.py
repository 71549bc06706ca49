"""Image formats and text encodings of the files that --input takes."""

import random
import shutil
import struct

import numpy as np
import pytest

from support.cli import ROOT, report, trueshape
from support.models import Layers, compiled

FIXTURES = ROOT / "tests" / "io" / "containers" / "fixtures"


def identity(folder, shape, dtype="float32"):
    model = Layers(shape, dtype=dtype).add("Activation", "y", activation="linear", dtype=dtype)
    return model.save(folder / "model")


def pixels_of(image, folder, channels=3):
    model = identity(folder, [None, None, channels])
    trueshape("run", model, "--input", image, "-o", folder / "pixels.npy")
    return np.load(folder / "pixels.npy")[0]


def refusal(model, file):
    (finding,) = report("run", model, "--input", file, status=1)["findings"]
    assert finding["code"] == "bad-file"
    return finding["message"]


@pytest.mark.parametrize(
    "name", ["rgb.webp", "rgba.webp", "frames.webp", "still.gif", "rgb.bmp", "clear.bmp"]
)
def test_an_image_has_tensorflows_pixels(tmp_path, name):
    expected = np.load(FIXTURES / "images.expected.npz")[f"{name} 0 8 1 0 1"]
    assert np.array_equal(pixels_of(FIXTURES / name, tmp_path, expected.shape[-1]), expected)


def test_a_webp_is_turned_upright(tmp_path):
    lying = np.load(FIXTURES / "images.expected.npz")["rgb.webp 0 8 1 0 1"]
    assert np.array_equal(pixels_of(FIXTURES / "turned.webp", tmp_path), np.rot90(lying, -1))


def test_a_blank_webp_is_not_taken_for_a_bomb(tmp_path):
    result = report("run", identity(tmp_path, [2, 2, 3]), "--input", FIXTURES / "blank.webp")
    assert "2000 x 2000 RGB WebP" in result["adjustments"][0]


@pytest.mark.parametrize(
    ("bits", "row"), [(1, b"\x60\0\0\0"), (4, b"\x01\x10\0\0"), (8, b"\0\1\1\0")]
)
def test_a_bitmap_with_a_palette(tmp_path, bits, row):
    header = struct.pack("<2s8xIIiiHH24x", b"BM", 62, 40, 3, 1, 1, bits)
    (tmp_path / "a.bmp").write_bytes(header + bytes([3, 2, 1, 0, 6, 5, 4, 0]) + row)
    assert pixels_of(tmp_path / "a.bmp", tmp_path).tolist() == [[[1, 2, 3], [4, 5, 6], [4, 5, 6]]]


@pytest.mark.parametrize("name", ["rgb.webp", "rgba.webp", "frames.webp", "frames.gif", "rgb.bmp"])
def test_a_damaged_image_gives_a_result_or_names_the_file(tmp_path, name):
    model, damaged = identity(tmp_path, [2, 2, 3]), tmp_path / name
    sound = (FIXTURES / name).read_bytes()
    damaged.write_bytes(sound[: len(sound) // 2])
    assert name in refusal(model, damaged)
    draw = random.Random(0)
    for _ in range(20):
        contents = bytearray(sound)
        contents[draw.randrange(draw.choice([60, len(sound)]))] = draw.randrange(256)
        damaged.write_bytes(contents)
        result = report("run", model, "--input", damaged, "--max-memory", "500M", status=None)
        assert all(f["code"] == "bad-file" and name in f["message"] for f in result["findings"])


def test_a_class_of_webp_files_is_trained_on(tmp_path):
    for label, name in [("a", "rgb.png"), ("b", "rgb.webp"), ("c", "rgb.bmp")]:
        (tmp_path / "photos" / label).mkdir(parents=True)
        shutil.copy(FIXTURES / name, tmp_path / "photos" / label)
    model = Layers([2, 2, 1]).add("Flatten", "flat").dense("head", 4, 3, "softmax")
    model = model.save(tmp_path / "model", training=compiled("sparse_categorical_crossentropy"))
    result = report("train", model, "--input", tmp_path / "photos", "-o", tmp_path / "out")
    assert any("3 images in 3 classes (0 = a, 1 = b, 2 = c)" in a for a in result["adjustments"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_numbers_are_read_whatever_the_code_page_of_the_header(tmp_path, encoding):
    (tmp_path / "x.csv").write_text("Größe;€\n1,5;2\n", encoding)
    model = identity(tmp_path, [2])
    trueshape("run", model, "--input", tmp_path / "x.csv", "-o", tmp_path / "y.npy")
    assert np.load(tmp_path / "y.npy").tolist() == [[1.5, 2]]


@pytest.mark.parametrize(
    ("encoding", "cause"),
    [("cp1252", "line 2 is not UTF-8 (byte 0xe9)"), ("utf-16", "the text is UTF-16")],
)
def test_text_in_another_encoding_is_refused(tmp_path, encoding, cause):
    (tmp_path / "x.csv").write_text("cat\némeu\n", encoding)
    assert cause in refusal(identity(tmp_path, [1], "string"), tmp_path / "x.csv")

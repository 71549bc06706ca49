"""The inputs that each target starts from: the tests' fixtures, and small files made here."""

import gzip
import io
import json
import struct
import tarfile
import wave
import zipfile

import numpy as np

from support import faulty, lambdas
from support.cli import FORMATS, ROOT, trueshape
from support.corruption import encode, varint
from support.models import pictures, words

FIXTURES = ROOT / "tests" / "io" / "containers" / "fixtures"
TEXTS = [
    b"x,y\r\n1.5,-2\r\n3e1,+.25\r\n",
    b'A title\n\n;"a ""b""";c\n---;---\n0;1,5;TRUE\n# note\n1;2,25;false\n',
    b"sep=|\ntext|x\ncat|\xf6\n",
    b"name\ncat\ndog\n",
    "1\t2\n\u22123\t4\n".encode("utf-8-sig"),
    b'{"instances": [{"x": [1.5, NaN]}, {"x": [-Infinity, 2]}]}',
    b'{"inputs": {"a": [[true], [false]], "b": ["\\u00e9", ""], "c": 18446744073709551615}}',
    b"[[1, 2], [3, 4]]",
]


def fixtures(*suffixes):
    return [file.read_bytes() for file in sorted(FIXTURES.iterdir()) if file.suffix in suffixes]


def files_in(folder):
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def tarred(files, dialect=tarfile.GNU_FORMAT):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=dialect) as archive:
        for name, contents in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(contents)
            archive.addfile(entry, io.BytesIO(contents))
        end = packed.tell()  # the padding after this would only dilute the mutations
    return packed.getvalue()[:end]


def zipped(files, method=zipfile.ZIP_STORED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, contents in files.items():
            archive.writestr(zipfile.ZipInfo(name), contents, method)
    return packed.getvalue()


def unzipped(contents):
    with zipfile.ZipFile(io.BytesIO(contents)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def as_zip64(archive):
    """With the two records that say where the directory of a large archive is."""
    body, end = archive[:-22], archive[-22:]
    record = struct.pack("<4s36xQQ", b"PK\6\6", *struct.unpack("<II", end[12:20]))
    return body + record + struct.pack("<4s4xQ4x", b"PK\6\7", len(body)) + end


def archives():
    array = io.BytesIO()
    np.save(array, np.arange(3))
    files = {"a.npy": array.getvalue(), "long/" * 25 + "b": b"b", "c/d.zip": zipped({"e": b"e"})}
    tars = [tarred(files, dialect) for dialect in range(3)]  # ustar, GNU and pax
    zips = [zipped(files), zipped(files, zipfile.ZIP_DEFLATED), as_zip64(zipped(files))]
    return [*tars, *zips, gzip.compress(tars[0], mtime=0), gzip.compress(b"f", mtime=0)]


def table_blocks():
    """A checkpoint's index with strings and a sliced tensor, plain and in Snappy's form."""

    def message(*fields):
        return [[number << 3 | (0 if type(value) is int else 2), value] for number, value in fields]

    def tensor(dtype, *fields):
        return encode(message((1, dtype), (2, message((2, message((1, 2))))), *fields))

    entries = {
        b"": encode(message((1, 1))),
        b"\0v\0\1\1\1\x80\x82": tensor(1, (5, 8)),
        b"s": tensor(7, (5, 12)),
        b"v": tensor(1, (7, message((1, message((2, 2)))))),
    }
    block = b"".join(b"\0" + varint(len(k)) + varint(len(v)) + k + v for k, v in entries.items())
    literals = varint(len(block) + 8) + bytes([60 << 2, len(block)]) + block + b"\0"
    return [block + bytes(8) + b"\0", literals + b"\x0d\x01" + b"\1"]


def sound():
    packed = io.BytesIO()
    with wave.open(packed, "wb") as file:
        file.setparams((2, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(range(16)))
    return packed.getvalue()


def example():
    lists = {b"string": b"\n\3\n\1a", b"float32": b"\x12\6\n\4abcd", b"int64": b"\x1a\4\n\2\1\2"}
    return encode([[10, [[10, [[10, key], [18, value]]] for key, value in lists.items()]]])


def models(scratch):
    """The files of two models in every format, and of the manual's graphs."""
    for make in (pictures, words):
        source = make()[0].save(scratch / make.__name__)
        for to, name in FORMATS.items():
            folder = scratch / f"{make.__name__}-{to}"
            folder.mkdir()
            trueshape("convert", source, "--to", to, "--no-verify", "-o", folder / name)
            files = files_in(folder)
            yield unzipped(files[name]) if to == "keras_v3" else files
    for name, nodes in faulty.graphs().items():
        text, binary = faulty.write_graph(scratch / f"{name}.pbtxt", nodes), scratch / f"{name}.pb"
        trueshape("convert", text, "--to", "frozen_graph", "--no-verify", "-o", binary, status=None)
        yield from ({file.name: file.read_bytes()} for file in (text, binary) if file.exists())


def packed(files):
    """A model as one file."""
    return tarred(files) if len(files) > 1 else next(iter(files.values()))


def seeds(scratch):
    """A list of inputs for each target. `scratch` is an empty folder."""
    all_models = list(models(scratch))

    def members(*suffixes):
        return [data for files in all_models for n, data in files.items() if n.endswith(suffixes)]

    topologies = [json.loads(text)["modelTopology"] for text in members("model.json")]
    graphs = [json.dumps(topology).encode() for topology in topologies if "node" in topology]
    arrays = [npy for npz in fixtures(".npz") for npy in unzipped(npz).values() if len(npy) < 400]
    exif = b"MM\0*\0\0\0\x08\0\1" + struct.pack(">HHIHH", 0x112, 3, 1, 6, 0)
    whole = [packed(files) for files in all_models]
    return {
        "archive": archives(),
        "checkpoint": [*table_blocks(), *members(".index")],
        "data": [*TEXTS, *arrays, *fixtures(".npy")],
        "formats": [*whole, *(zipped(files) for files in all_models if len(files) > 1)],
        "graph": whole,
        "hdf5": [*fixtures(".h5"), *members(".h5")],
        "lambda": list(lambdas.fuzz_seeds()),
        "media": [*fixtures(".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp"), exif, sound()],
        "protobuf": [*members("out.pb", ".pbtxt"), *graphs, example()],
    }

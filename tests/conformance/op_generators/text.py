"""Strings, tokens, and records in text or protobuf."""

import base64

import numpy as np
import tensorflow as tf

from conformance.op_harness import FLOATS, INTEGERS, STRING, fixed, generator, ints

PIECES = [*"aabBZ  ,,.\t\n'\"7", "é", "Σ", "ß", "İ", "語", "😀", "the quick brown fox jumps " * 2]
MALFORMED = [b"\xff", b"\xc3", b"\xe8\xaa", b"\xed\xa0\x80", b"\x01"]


def strings(values):
    return np.array(values, STRING)


def each(shape, make):
    return strings([make() for _ in range(int(np.prod(shape)))]).reshape(shape)


def texts(draw, shape=None, malformed=False):
    pieces = [piece.encode() for piece in PIECES] + (MALFORMED if malformed else [])
    shape = draw.shape(most_rank=2) if shape is None else shape
    return each(shape, lambda: b"".join(draw.random.choices(pieces, k=draw.integer(0, 9))))


def splits(draw, count, rows=None, dtype=np.int64):
    """The bounds of some rows that hold `count` values."""
    rows = draw.size(1) if rows is None else rows
    return ints([0, *sorted(draw.integer(0, count) for _ in range(rows - 1)), count], dtype)


@generator("AsString")
def as_string(draw):
    x = draw.with_extremes(draw.dtype(), draw.shape(most_rank=2), -3000, 3000)
    notation = draw.choice(None, "scientific", "shortest") if x.dtype in FLOATS else None
    return draw.call(
        x,
        precision=draw.choice(None, 0, 3) if x.dtype in FLOATS or draw.flag(0.1) else None,
        width=draw.choice(None, 0, 9),
        fill=draw.choice(None, None, "0", " ", "+", "-"),
        **({notation: True} if notation else {}),
    )


@generator("StringToNumber")
def to_number(draw):
    dtype = np.dtype(draw.choice("float32", "float64", "int32", "int64"))
    plain = [b"0", b"-12", b" 7 ", b"007", b"2147483647"]
    if dtype in FLOATS:
        plain += [b"1.5e3", b"-.25", b"3.", b"+4", b"inf", b"-Infinity", b"nan", b"1e99", b"1e-99"]
    odd = [b"", b"1 2", b"1.5", b"2147483648", b"x", b"--1", b"+4", b"0x1A", b"1e"]
    x = each(draw.shape(most_rank=2), lambda: draw.choice(*plain))
    return draw.call(strings(draw.choice(*odd)) if draw.flag(0.4) else x, out_type=dtype)


@generator("StringLower StringUpper")
def change_case(draw):
    # Whether a capital sigma ends a word depends on what lies beyond apostrophes and full stops.
    x = strings(texts(draw) + draw.choice("", " aΣ'a a'Σ.", " a.Σ' Σ").encode())
    return draw.call(x, encoding=draw.choice(None, "utf-8"))


@generator("StringStrip")
def strip(draw):
    return draw.call(texts(draw))


@generator("StringLength")
def length(draw):
    return draw.call(texts(draw), unit=draw.choice(None, "UTF8_CHAR"))


@generator("Substr")
def substring(draw):
    x = strings(texts(draw) + "été".encode())
    shape, dtype = draw.choice([], x.shape, x.shape[-1:]), draw.index_dtype()
    position, count = draw.array(dtype, shape, -3, 3), draw.array(dtype, shape, -1, 6)
    return draw.call(x, position, count, unit=draw.choice(None, "UTF8_CHAR"))


@generator("StringJoin")
def join(draw):
    shape = draw.shape(most_rank=2)
    parts = [texts(draw, draw.choice(shape, shape, [])) for _ in range(draw.integer(1, 3))]
    return draw.call(parts, separator=draw.choice(None, ", "))


@generator("ReduceJoin")
def reduce_join(draw):
    x = draw.array(STRING, draw.shape(least_rank=1, most_rank=3))
    axes = draw.random.sample(range(x.ndim), draw.integer(0, x.ndim))
    axes = ints([axis - draw.choice(0, x.ndim) for axis in axes])
    return draw.call(x, fixed(axes), keep_dims=draw.flag(), separator=draw.choice(None, "-"))


@generator("UnsortedSegmentJoin")
def segment_join(draw):
    x, count = draw.array(STRING, draw.shape(least_rank=1, most_rank=3, least=1)), draw.size(1)
    ids = draw.array(draw.index_dtype(), x.shape[: draw.integer(1, x.ndim)], 0, count - 1)
    return draw.call(x, ids, ints(count), separator=draw.choice(None, "-"))


def pattern(draw):
    return draw.choice(r"[!-/:-@]", r"(\w)(\w)", r"\s+", r"^a|$", r".*b.*", r"\p{Greek}", "", "(")


@generator("StaticRegexReplace RegexReplace")
def regex_replace(draw):
    parts = {"pattern": pattern(draw), "rewrite": draw.choice("", "_", r"<\0>", r"\2\1")}
    if draw.op.startswith("Static"):
        return draw.call(texts(draw), **parts, replace_global=draw.flag())
    operands = [fixed(strings(part.encode())) for part in parts.values()]
    return draw.call(texts(draw), *operands, replace_global=draw.flag())


@generator("StaticRegexFullMatch RegexFullMatch")
def regex_match(draw):
    if draw.op.startswith("Static"):
        return draw.call(texts(draw), pattern=pattern(draw))
    return draw.call(texts(draw), fixed(strings(pattern(draw).encode())))


@generator("StringToHashBucket StringToHashBucketFast StringToHashBucketStrong")
def hash_bucket(draw):
    key = [draw.integer(-9, 2**62), draw.integer(0, 99)] if draw.op.endswith("Strong") else None
    return draw.call(texts(draw), num_buckets=draw.choice(1, 1000, 2**62), key=key)


@generator("EncodeBase64")
def encode_base64(draw):
    return draw.call(texts(draw, malformed=True), pad=draw.flag())


@generator("DecodeBase64")
def decode_base64(draw):
    def encoded():
        text = base64.urlsafe_b64encode(texts(draw, [], malformed=True).item())
        return draw.choice(*[text, text.rstrip(b"=")] * 20, b"ab+c", b"a")

    return draw.call(each(draw.shape(most_rank=2), encoded))


@generator("DecodeRaw DecodePaddedRaw")
def decode_raw(draw):
    padded = draw.op == "DecodePaddedRaw"
    dtype = draw.dtype("out_type", among=[*FLOATS, *INTEGERS])
    count = dtype.itemsize * draw.size(1) + draw.flag(0.1)

    def raw():
        size = dtype.itemsize * draw.size() if padded else count
        return draw.array("uint8", [size], 1, 100).tobytes()

    operands = [each(draw.shape(most_rank=2), raw), *([ints(count)] if padded else [])]
    return draw.call(*operands, out_type=dtype, little_endian=draw.flag()).but(slack=0)


@generator("StringSplit")
def split_at_bytes(draw):
    delimiters = strings(draw.choice(b"", b" ", b", "))
    return draw.call(texts(draw, [draw.size()]), delimiters, skip_empty=draw.flag())


@generator("StringSplitV2")
def split(draw):
    separator = strings(draw.choice(b"", b"", b" ", b",", b"th"))
    return draw.call(texts(draw, [draw.size()]), separator, maxsplit=draw.choice(None, 0, 1, 2))


@generator("StringNGrams")
def ngrams(draw):
    tokens = draw.array(STRING, [draw.size(0, 9)])
    return draw.call(
        tokens,
        splits(draw, len(tokens), dtype=draw.index_dtype()),
        separator=draw.choice(" ", "|"),
        ngram_widths=[draw.integer(1, 4) for _ in range(draw.integer(1, 3))],
        left_pad="<",
        right_pad=draw.choice("", ">"),
        pad_width=draw.integer(-1, 2),
        preserve_short_sequences=draw.flag(),
    ).but(may_spoil=False)


def unicode_errors(draw):
    return {
        "errors": draw.choice(None, "strict", "ignore"),
        "replacement_char": draw.choice(None, ord("?")),
    }


@generator("UnicodeDecode UnicodeDecodeWithOffsets UnicodeTranscode")
def decode_unicode(draw):
    transcodes = draw.op == "UnicodeTranscode"
    # TensorFlow crashes where it has int32 splits and offsets to give.
    dtype = np.dtype("int64") if draw.op.endswith("Offsets") else draw.index_dtype()
    return draw.call(
        texts(draw, malformed=draw.flag()),
        input_encoding="UTF-8",
        replace_control_characters=draw.flag(0.3),
        **({"output_encoding": "UTF-8"} if transcodes else {"Tsplits": dtype}),
        **unicode_errors(draw),
    )


@generator("UnicodeEncode")
def encode_unicode(draw):
    codes = [65, 233, 0x8A9E, 0x1F600] * 4 + [-1, 0xD800, 0x110000, 0xFFFE]
    x = ints(draw.random.choices(codes, k=draw.size(0, 9)))
    rows = splits(draw, len(x), dtype=draw.index_dtype())
    return draw.call(x, rows, output_encoding="UTF-8", **unicode_errors(draw))


@generator("StringFormat")
def string_format(draw):
    dtypes = [np.dtype(name) for name in ("float32", "float64", "int32", "uint8", "bool", "object")]
    tensors = [
        draw.with_extremes(draw.choice(*dtypes), draw.shape(most_rank=3, least=1))
        for _ in range(draw.integer(1, 2))
    ]
    template = "x: {}, " * draw.choice(*[len(tensors)] * 9, 3)
    return draw.call(
        tensors, template=template, placeholder="{}", summarize=draw.choice(None, -1, 1)
    )


@generator("DecodeCSV")
def decode_csv(draw):
    dtypes = [np.dtype(draw.choice("float32", "int32", "int64", "object")) for _ in range(3)]
    columns = draw.choice(None, None, [0, 2], [1])
    words = [b"a b", b'"x,""y"""', b"", b"NA"] * 9 + [b'"open', b'in"side']
    numbers = [b"1", b" -20", b'"3"', b"", b"NA"] * 9 + [b"1,2"]

    def line():
        return b",".join(draw.choice(*(words if dtype == STRING else numbers)) for dtype in dtypes)

    defaults = [draw.array(dtypes[i], draw.choice([], [1], [1], [0])) for i in columns or range(3)]
    lines = each(draw.shape(most_rank=2, most=2), line)
    return draw.call(lines, defaults, na_value="NA", select_cols=columns)


class Records:
    """Random features of each form, and Examples that mostly have them."""

    KINDS = (np.dtype("float32"), np.dtype("int64"), STRING)

    def __init__(self, draw):
        self.draw = draw
        self.sparse, self.dense, self.ragged = (
            {f"{form}{i}": draw.choice(*self.KINDS) for i in range(draw.integer(0, 2))}
            for form in "sdr"
        )
        self.shapes = {key: draw.choice([], [2], [2, 3], [None], [None, 2]) for key in self.dense}

    def record(self):
        draw, example = self.draw, tf.train.Example()
        for key, dtype in (self.sparse | self.dense | self.ragged).items():
            if draw.flag(0.85):
                shape = [size or draw.integer(0, 3) for size in self.shapes.get(key, [None])]
                values = draw.array(
                    dtype if draw.flag(0.98) else "int64", shape if draw.flag(0.98) else [5]
                )
                field = {"f": "float_list", "i": "int64_list", "O": "bytes_list"}[values.dtype.kind]
                getattr(example.features.feature[key], field).value.extend(values.ravel().tolist())
        # A NumPy file would drop a zero from the end of the record.
        last = tf.train.Example()
        last.features.feature["z"].bytes_list.value.append(b"z")
        whole = example.SerializeToString(deterministic=True) + last.SerializeToString()
        return whole if draw.flag(0.98) else b"\x0a\x7fcut short"

    def defaults(self):
        def shape_of(shape):
            return [] if None in shape else self.draw.choice(shape, shape, [0])

        return [self.draw.array(t, shape_of(self.shapes[key])) for key, t in self.dense.items()]

    def attributes(self):
        return {
            "sparse_types": list(self.sparse.values()),
            "dense_shapes": [tf.TensorShape(shape) for shape in self.shapes.values()],
        }


def keys(features):
    return fixed(strings([key.encode() for key in features]))


@generator("ParseExampleV2")
def parse_examples(draw):
    records = Records(draw)
    return draw.call(
        each(draw.shape(most_rank=1), records.record),
        strings([]),
        *map(keys, (records.sparse, records.dense, records.ragged)),
        records.defaults(),
        num_sparse=len(records.sparse),
        ragged_value_types=list(records.ragged.values()),
        ragged_split_types=[draw.index_dtype() for _ in records.ragged],
        **records.attributes(),
    ).but(may_spoil=False)


@generator("ParseExample")
def parse_batch(draw):
    records = Records(draw)
    sparse, dense = (
        [fixed(strings(key.encode())) for key in form] for form in (records.sparse, records.dense)
    )
    batch = each([draw.size()], records.record)
    return draw.call(
        batch, strings([]), sparse, dense, records.defaults(), **records.attributes()
    ).but(may_spoil=False)


@generator("ParseSingleExample")
def parse_one(draw):
    records = Records(draw)
    return draw.call(
        strings(records.record()),
        records.defaults(),
        num_sparse=len(records.sparse),
        sparse_keys=list(records.sparse),
        dense_keys=list(records.dense),
        **records.attributes(),
    ).but(may_spoil=False)

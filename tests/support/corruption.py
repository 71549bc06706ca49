"""Seeded damage to a model's files: to their bytes, and to the JSON or protobuf that they hold."""

import contextlib
import copy
import io
import json
import math
import struct
import zipfile

INTEGERS = [0, 1, -1, -2, 2, 3, 7, 255, 1000, 65536, 10**6, 2**31 - 1, 2**31, -(2**31)]
INTEGERS += [2**32, 2**40, 2**62, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.5, 1.5, 1e-40, 1e30, -1e30, math.inf, math.nan]
STRANGERS = [None, True, False, "", "?", [], {}, [[]], [None], [0], [-1, -1], [1] * 70, 1e308]


def damage_bytes(data, random):
    data = bytearray(data)
    if not data or random.random() < 0.2:
        return data[: random.randint(0, len(data))]
    for _ in range(random.choice([1, 1, 2, 8])):
        # Formats keep their headers at the start, or their directories at the end.
        reach = min(len(data), random.choice([256, 4096, len(data)])) or 1
        at = random.choice([0, 0, len(data) - reach]) + random.randrange(reach)
        width = random.choice([1, 2, 4, 8])
        at -= at % width
        extreme = (random.choice(INTEGERS) % 2**64).to_bytes(8, "little")[:width]
        moved = data[random.randint(0, len(data)) :][: random.choice([width, 64])]
        new = random.choice([random.randbytes(width), extreme, extreme, moved])
        data[at : at + random.choice([len(new)] * 6 + [0, 2 * width])] = new
    return data


def places_in(tree):
    """Each (container, key) of nested lists and dictionaries."""
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places_in(tree[key])


def is_number(value):
    """Protobuf's JSON writes 64-bit integers as strings."""
    return type(value) in (int, float) or (type(value) is str and value.lstrip("-").isdigit())


def damage_json(text, random):
    tree = json.loads(text)
    for _ in range(random.choice([1, 1, 2, 3])):
        places = list(places_in(tree))
        if not places:
            break
        numbers = [(owner, key) for owner, key in places if is_number(owner[key])]
        owner, key = random.choice(places)
        way = random.randrange(10)
        if way < 5 and numbers:
            owner, key = random.choice(numbers)
            owner[key] = random.choice(FLOATS if type(owner[key]) is float else INTEGERS)
        elif way < 7:
            owner[key] = copy.deepcopy(random.choice(STRANGERS))
        elif way < 8:
            del owner[key]
        elif way < 9 and isinstance(owner, list):
            owner.insert(key, copy.deepcopy(owner[key]))
        else:
            alike = [other[k] for other, k in places if k == key]
            owner[key] = copy.deepcopy(random.choice(alike))
    return json.dumps(tree).encode()


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def read_varint(stream):
    number = 0
    for shift in range(0, 70, 7):
        byte = stream.read(1)[0]
        number |= (byte & 127) << shift
        if byte < 128:
            break
    return number


def decode(data):
    """A protobuf message as [tag, value] fields, or the bytes themselves if they are not one."""
    stream, fields = io.BytesIO(data), []
    with contextlib.suppress(IndexError, KeyError):
        while stream.tell() < len(data):
            tag = read_varint(stream)
            if tag & 7 == 0:
                value = read_varint(stream)
            elif tag & 7 == 2:
                value = decode(stream.read(min(read_varint(stream), len(data))))
            else:
                value = stream.read({1: 8, 5: 4}[tag & 7])
            fields.append([tag, value])
        if all(8 <= tag < 256 for tag, _ in fields) and encode(fields) == data:
            return fields
    return data


def encode(fields):
    parts = []
    for tag, value in fields:
        body = {int: varint, list: encode, bytes: bytes}[type(value)](value)
        parts += [varint(tag), varint(len(body)) if tag & 7 == 2 else b"", body]
    return b"".join(parts)


def fields_in(message, path=()):
    """Each (message, field, tags that lead to the field)."""
    for field in message:
        yield message, field, (*path, field[0])
        if isinstance(field[1], list):
            yield from fields_in(field[1], (*path, field[0]))


def damage_protobuf(data, random):
    root = decode(data)
    for _ in range(random.choice([1, 1, 2, 3])):
        fields = list(fields_in(root))
        if not fields:
            break
        # Choosing the kind of field first gives a rare attribute the same chance as nodes' names.
        path = random.choice(sorted({path for _, _, path in fields}))
        alike = [(message, field) for message, field, other in fields if other == path]
        message, field = random.choice(alike)
        tag, value = field
        way = random.randrange(10)
        if way == 0:
            message.remove(field)
        elif way == 1:
            message.append(copy.deepcopy(field))
        elif way < 4 or isinstance(value, list):
            field[1] = copy.deepcopy(random.choice(alike)[1][1])
        elif isinstance(value, int):
            field[1] = random.choice([*INTEGERS, value + 1, value - 1])
        elif tag & 7 == 5:
            field[1] = struct.pack("<f", random.choice(FLOATS))
        else:
            # Numbers lie side by side, either as varints or four bytes each.
            number, width = random.choice(INTEGERS), random.choice([1, 4])
            at = random.randrange(len(value) or 1) // width * width
            new = varint(number) if width == 1 else struct.pack("<I", number % 2**32)
            field[1] = value[:at] + new + value[at + width :]
    return encode(root)


def damage_archive(data, random):
    """Damages one member, and gives it a true checksum."""
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed, "w") as new:
        victim = random.choice([*old.namelist(), *["config.json"] * 3])
        for name in old.namelist():
            member = old.read(name)
            new.writestr(name, damage(name, member, random) if name == victim else member)
    return packed.getvalue()


STRUCTURED = {
    "json": damage_json,
    "pb": damage_protobuf,
    "meta": damage_protobuf,
    "keras": damage_archive,
}


def damage(name, data, random):
    """The contents of the file `name`, damaged."""
    structured = STRUCTURED.get(name.rpartition(".")[2])
    return (structured if structured and random.random() < 0.8 else damage_bytes)(data, random)


@contextlib.contextmanager
def damaged(files, random):
    """Damages one of a model's files for a while, most often the one that describes it."""
    weights = [6 if file.suffix[1:] in STRUCTURED else 1 for file in files]
    [victim] = random.choices(files, weights)
    whole = victim.read_bytes()
    victim.write_bytes(damage(victim.name, whole, random))
    try:
        yield victim
    finally:
        victim.write_bytes(whole)

"""Ways to change an input: blind ones, and ones that keep it JSON or protobuf."""

import re

from tests.support.protocols import field, varint

AWKWARD = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"'\\(),-.019:=[]{}\x1b\x1f\x7f\x80\xff"),
    *(
        text.encode()
        for text in ("\r\n", "é", "\u0663", "\u0130", "\xa0", "\u2028", "\ufeff", "😀")
    ),
]
NUMBERS = [0, 1, 13, 24, 32, 60, 61, 99, 255, 1677, 2262, 9999, 10**11, 10**17, 10**30]
NUMBERS += [2**bits + step for bits in (31, 32, 53, 63, 64) for step in (-1, 0, 1)]
JSON_ATOMS = [
    *b"null true false -0 -1 -0.0 1.50 1e3 1e999 1e-999 0.1000000000000000000001 NaN".split(),
    *(form % number for number in NUMBERS[-16:] for form in (b"%d", b"-%d", b'"%d"', b'"-%d"')),
    *rb'"" "7" "07" "true" "NaN" "},{" "\\" "\u003a" "\ud800" "\u0000" "2026-01-02"'.split(),
    *(b'"\xff"', '"é\\n"'.encode(), b"[]", b"{}"),
]
JSON_KEYS = rb'"a" "b" "a_b" "a_2" "" "\u0061" "p_tags" "message" "timestamp" "level"'.split()
_JSON_SCALAR = re.compile(rb'"(?:[^"\\]|\\.)*+"(:?)|[-\w.]+')


def mutate(random, data, words, pool):
    start = random.randint(0, len(data))
    end = start + random.choice([0, 0, 1, 1, 2, 5, 20])
    match random.randrange(9):
        case 0:
            piece, end = b"", end + 1
        case 1:
            piece, end = bytes(b ^ 1 << random.randrange(8) for b in data[start:][:1]), start + 1
        case 2:
            other = random.choice(pool)
            piece = other[random.randint(0, len(other)) :][: random.choice([3, 10, 50, 500])]
        case 3:
            lines = (data + b"\n" + random.choice(pool)).split(b"\n")
            return b"\n".join(random.choices(lines, k=random.randint(1, 8)))
        case 4 if numbers := list(re.finditer(rb"\d+", data)):
            start, end = random.choice(numbers).span()
            piece = b"%d" % random.choice(NUMBERS)
        case 5 if words:  # Made from nothing.
            return random.choice([b"", b" "]).join(random.choices(words, k=random.randint(1, 9)))
        case 6:
            piece = random.choice(AWKWARD)
        case _:
            piece = random.choice(words or AWKWARD)
    return data[:start] + piece + data[end:]


def pump(random, data, words):
    """Repeat one piece up to any size, which makes a careless parser backtrack or recurse."""
    start = random.randint(0, len(data))
    own = data[start : start + random.choice([1, 1, 2, 4, 12, 60])]
    piece = random.choice([own or b" ", random.choice(words or AWKWARD)])
    rest = random.choice([data[start:], b"", b"\0"])
    return lambda size: data[:start] + piece * ((size - len(data)) // len(piece)) + rest


def json_value(random, depth=3):
    count, kind = random.randrange(4), random.randrange(4) if depth else 0
    if kind < 2:
        return random.choice(JSON_ATOMS)
    items = [json_value(random, depth - 1) for _ in range(count)]
    if kind == 2:
        return b"[%b]" % b",".join(items)
    return b"{%b}" % b",".join(
        map(b":".join, zip(random.sample(JSON_KEYS, 3), items, strict=False))
    )


def vary_json(random, data):
    """Put another key or value in the place of one."""
    if not (scalars := list(_JSON_SCALAR.finditer(data))):
        return json_value(random)
    found = random.choice(scalars)
    keys = JSON_KEYS + [each[0][:-1] for each in scalars if each[1]]
    other = random.choice(keys) + b":" if found[1] else json_value(random)
    return data[: found.start()] + other + data[found.end() :]


def vary_wire(random, data):
    """Change, drop or repeat a field at any depth, and put right the lengths around it."""
    try:
        fields = list(_fields(data))
        number, value, whole = fields[at := random.randrange(len(fields))]
    except (ValueError, IndexError):
        return mutate(random, data, (), [b"a_2", b"message", b"timestamp", b"body"])
    if value is not None and random.random() < 0.85:
        whole = field(number, vary_wire(random, value))
    else:
        extreme = random.choice([*NUMBERS, -1]) % 2**64
        encoded = {0: varint(extreme), 1: extreme.to_bytes(8, "little")}.get(whole[0] & 7)
        renumbered = bytes([random.randint(1, 15) << 3 | whole[0] & 7]) + whole[1:]
        whole = random.choice([b"", whole * 2, renumbered, *[whole[:1] + (encoded or b"\0")] * 2])
    return b"".join(whole if place == at else each[2] for place, each in enumerate(fields))


def _fields(data):
    at = 0
    while at < len(data):
        start, wire_type, size = at, data[at] & 7, 0
        if not 8 <= data[at] < 128 or wire_type not in (0, 1, 2, 5):
            raise ValueError
        at += 1
        while wire_type in (0, 2):
            size, at = size | (data[at] & 127) << 7 * (at - start - 1), at + 1
            if data[at - 1] < 128:
                break
        end = at + {0: 0, 1: 8, 2: size, 5: 4}[wire_type]
        if end > len(data):
            raise ValueError
        yield data[start] >> 3, data[at:end] if wire_type == 2 else None, data[start:end]
        at = end


def on_text(check):
    """For a parser of text that came in JSON, which is always valid Unicode."""
    return lambda data: check(data.decode(errors="replace"))


def encoded(*texts):
    return [text.encode() for text in texts]

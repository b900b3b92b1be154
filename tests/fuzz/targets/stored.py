"""What is read back from a disk or a bucket. Damage may cost data, but never change it."""

import io
from functools import cache

import pyarrow as pa

from ingestor.wal import frames
from querier.index import word_index, words
from tests.fuzz.engine import Target

SALT = 7


def frame_of(*texts):
    table = pa.table({"at": pa.array([5] * len(texts), pa.timestamp("ns")), "m": texts})
    return frames.Frame.of(table, "at", 1000, 9, [])


def spelled(frame, salt=SALT):
    return b"".join(map(bytes, frame.encode(salt)))


# The second holds a frame of another segment, as a user's text might.
FRAMES = [frame_of(b"a"), frame_of(spelled(frame_of(b"forged"), 8), b"b"), frame_of(b"c")]
SPELLED = list(map(spelled, FRAMES))


def log_frames(data):
    """Every whole frame is found, nothing else is, and the gaps are all the other bytes."""
    at, found = 0, []
    for piece in frames.scan(io.BytesIO(data), 0, len(data), SALT):
        if isinstance(piece, frames.Gap):
            assert at == piece.start < piece.end
            assert not piece.is_torn_tail or piece.end == len(data)
            at = piece.end
        else:
            found.append(number := FRAMES.index(piece))
            at += len(SPELLED[number])
    assert at == len(data)
    assert list(map(found.count, range(len(FRAMES)))) == list(map(data.count, SPELLED))
    return found


def index_of(texts):
    """A block for each text."""
    builder = word_index.Builder("at")
    for number, text in enumerate(texts):
        builder.add(pa.table({"at": pa.array([number], pa.timestamp("ns")), "m": [text]}))
    return builder.finish()


def reader_of(data, index):
    return word_index.Reader(index, lambda start, size: data[start : start + size])


@cache
def sample():
    return index_of(["disk full", "user 4711 from 東京", "DISK ok"])


def damaged_index(data):
    intact, damaged = reader_of(*sample()), reader_of(data, sample()[1])
    for word in words.required_by("disk 4711 absent 東京"):
        assert damaged.blocks_with("m", word) == intact.blocks_with("m", word)
    assert damaged.times(0b111) == intact.times(0b111)
    return True


def indexed_words(data):
    """No run of a text, in any letter case, is ruled out of the text's block."""
    texts = data.decode(errors="replace").split("\n", 5)
    reader = reader_of(*index_of(texts))
    for block, text in enumerate(texts):
        other_case = "".join(c.swapcase() if len(c.swapcase()) == 1 else c for c in text[:200])
        inner = words.required_by(other_case[1:-1], starts_word=False, ends_word=False)
        for word in words.required_by(text)[:20] + inner[:20]:
            assert reader.blocks_with("m", word) >> block & 1
    return True


def vary_tail(random, data):
    return random.choice([data[: random.randint(0, len(data))], data + bytes(100)])


TEXTS = ["Disk FULL on db_01\nİstanbul ǅ ſ K ß 東京タワー\na_very_long_identifier_1".encode()]  # noqa: RUF001
TARGETS = {
    "log-frames": Target(log_frames, [b"".join(SPELLED)], [frames.MAGIC, *SPELLED], vary_tail, ()),
    "word-index": Target(
        damaged_index, [sample()[0]], vary=vary_tail, refusals=(word_index.Unreadable,)
    ),
    "words": Target(indexed_words, TEXTS, refusals=(), quick=150),
}

"""A stream's labels. In protobuf they are one string, such as {app="a", env="b"}."""

import codecs
import re
from functools import lru_cache

from common.catalog.schema import RESERVED
from ingestor.protocols.batch import (
    REMEMBERED_BYTES,
    REMEMBERED_GROUPS,
    Row,
    Shared,
    beside,
    distinct,
    text_or_bytes,
    too_many,
)
from ingestor.protocols.text import MESSAGE

TIME = "timestamp"
MAX_LABELS_BYTES = 2**20

_OWN = RESERVED | {TIME, MESSAGE}

_QUOTED = rb'"(?:[^"\\]++|\\.)*+"'
_LABEL = rb'([^\s"{}=,]++|%b)\s*+=\s*+(%b)\s*+' % (_QUOTED, _QUOTED)
_LABELS = re.compile(_LABEL, re.DOTALL)
_SELECTOR = re.compile(rb"\s*+\{(?:\s*+%b(?:,|(?=\})))*\s*+\}\s*+" % _LABEL, re.DOTALL)
_ESCAPE = re.compile(
    rb"\\(?:u([0-9a-fA-F]{4})|U(000[0-9a-fA-F]{5}|0010[0-9a-fA-F]{4})"
    rb"""|x[0-9a-fA-F]{2}|[0-3][0-7]{2}|[abfnrtv\\'"])"""
)


def share(labels: Row) -> Shared:
    return Shared(beside(_OWN, "label", labels), _OWN)


def read_labels(text: bytes) -> Shared | None:
    return _recall(text) if len(text) <= REMEMBERED_BYTES else _read(text)


def _read(text: bytes) -> Shared | None:
    if len(text) > MAX_LABELS_BYTES:
        raise too_many(f"{MAX_LABELS_BYTES} bytes of labels on a stream")
    if not _SELECTOR.fullmatch(text):
        return None
    return share(distinct((_unquote(name), _unquote(v)) for name, v in _LABELS.findall(text)))


_recall = lru_cache(REMEMBERED_GROUPS)(_read)


def _unquote(text: bytes) -> str | bytes:
    """Read a name or a value as Go writes it."""
    return text_or_bytes(_ESCAPE.sub(_unescape, text[1:-1]) if text.startswith(b'"') else text)


def _unescape(escape: re.Match[bytes]) -> bytes:
    if point := escape[1] or escape[2]:
        return chr(int(point, 16)).encode(errors="surrogatepass")
    return codecs.decode(escape[0], "unicode_escape").encode("latin-1")

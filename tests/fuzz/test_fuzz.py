"""A short run finds nothing in the parsers as they are, and finds a bug that is planted in one."""

import re

import pytest

from common.events import times
from ingestor.decoding import scanner
from ingestor.protocols import wire
from querier.explore import filters
from skidway.shipping.formats.syntaxes import pattern, tables
from tests.fuzz import engine
from tests.fuzz.engine import Finding, fuzz
from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_nothing_is_found(name):
    target = TARGETS[name]
    tally = fuzz(name, target, 1, lambda tally: tally.tried < target.quick)
    assert tally.taken > len(target.seeds), "no changed input reached the oracle"


def loosened(expression, old, new):
    assert old in expression.pattern
    return re.compile(expression.pattern.replace(old, new), expression.flags)


PLANTED = {
    "scanner": (scanner, "MAX_PLAIN_FRACTION_CHARS", 30),
    "times": (times, "_WRITTEN", loosened(times._WRITTEN, r"\d{1,9})0*", r"\d{1,2})\d*")),
    "loki": (wire.Spans, "int32", wire.Spans.varint),
    "filters": (filters, "_QUERY_STARTS", ()),
    "ship-csv": (tables, "unquote", lambda cell: cell and cell.decode(errors="replace")[:30][:-1]),
    "patterns": (pattern, "_PIECE", loosened(pattern._PIECE, "*+", "*")),  # It backtracks.
}


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_bug_is_found(monkeypatch, name):
    monkeypatch.setattr(*PLANTED[name])
    monkeypatch.setattr(engine, "SHRINKING_S", 0.1)
    monkeypatch.setattr(engine, "CPU_CAP_S", 1)
    with pytest.raises(Finding) as found:
        fuzz(name, TARGETS[name], 1, lambda tally: tally.tried < 20_000)
    assert isinstance(found.value.__cause__, engine.Runaway) == (name == "patterns")

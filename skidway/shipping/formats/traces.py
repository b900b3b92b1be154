"""Decide which lines go on with the event before them.

A line is judged by itself and the lines before it, never by those after. So the start of an event
is certain as soon as its first line has been read.
"""

import numpy as np
import pyarrow.compute as pc

from skidway.shipping.formats.scanning.cursor import is_among
from skidway.shipping.formats.scanning.lines import Lines, Mask, mask

MAX_EVENT_LINES = 2000  # Above the JVM's deepest trace.

_KINDS = {
    "frame": r'\s+(at |\.\.\. \d+ |File "|Suppressed: |--- End of |from \S+:\d)',
    "go_frame": r"\t\S+:\d+( |$)",
    "cause": r"\s*Caused by:",
    "traceback": r"(\s+\+ Exception Group )?Traceback \(most recent call last\):",
    "chain": r"During handling of the above exception|The above exception was the direct cause",
    "exception": r"([\w$]+\.)+[\w$]*(Exception|Error|Throwable)(:|$)",
    "uncaught": r"Exception in thread |\w*(Exception|Error)(:|$)|panic: |fatal error: ",
    "goroutine": r"goroutine \d+ .*\[|\[signal |runtime stack:",
    "call": r"[^\s(]+\(.*\)$|created by |exit status \d+$|\.\.\..* elided\.\.\.",
    "opening": r"\{\s*$",
    "closing": r"\}\s*$",
}
_ANY_KIND = "^({})".format("|".join(_KINDS.values()))
_TROUBLE = r"(?i)err|exception|fail|fatal|crit|severe|warn|:$"


def continuations(lines: Lines, is_known: Mask, is_closed: Mask) -> Mask:
    """A known line has a time or has been parsed. A closed one has no message to add to."""
    is_indented = is_among(lines.at(lines.starts), b" \t") & ~is_known
    kinds = _classify(lines, ~is_known)
    if not kinds and not is_indented.any():
        return np.zeros(len(lines), bool)
    none = np.zeros(len(lines), bool)
    (
        frame,
        go_frame,
        cause,
        traceback,
        chain,
        exception,
        uncaught,
        goroutine,
        call,
        opening,
        closing,
    ) = (kinds.get(name, none) for name in _KINDS)
    above = _latest(~is_indented | traceback)  # The line that an indented one hangs from.
    opens = (is_known & ~is_closed) | traceback | exception | uncaught | cause | opening
    in_python = is_indented & traceback[above]

    joins = frame | go_frame | cause | chain | goroutine
    joins |= is_indented & (opens[above] | _after(frame))
    joins |= _after(in_python) & ~traceback | traceback & _after(chain)
    joins |= call & _after(goroutine | go_frame)
    joins |= closing & _after(opening[above])
    # What a logger prints under its own line. The exception's message may have several lines.
    logged = exception & _after(is_known & ~is_closed)
    joins |= logged[_latest(is_known | logged | frame | traceback | uncaught)]
    doubtful = np.flatnonzero((traceback | exception) & ~joins & _after(~joins & ~exception))
    joins[doubtful] = mask(pc.match_substring_regex(lines.take(doubtful - 1).whole(), _TROUBLE))

    joins &= ~is_known & _after(~is_closed)
    return joins & ((np.arange(len(lines)) - _latest(~joins)) % MAX_EVENT_LINES > 0)


def _classify(lines: Lines, where: Mask) -> dict[str, Mask]:
    rows = np.flatnonzero(where)
    if not len(rows):
        return {}
    texts, kinds = lines.take(rows).whole(), {}
    is_left = mask(pc.match_substring_regex(texts, _ANY_KIND))
    for name, pattern in _KINDS.items():
        if not is_left.any():
            break
        texts, rows = texts.filter(is_left), rows[is_left]
        is_left = ~mask(pc.match_substring_regex(texts, f"^({pattern})"))
        kinds[name] = np.zeros(len(lines), bool)
        kinds[name][rows[~is_left]] = True
    return kinds


def _after(flags: Mask) -> Mask:
    return np.concatenate([[False], flags[:-1]])


def _latest(flags: Mask) -> np.typing.NDArray[np.intp]:
    """For each line, the last flagged one up to it, or else the first line."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), 0))

"""What was sent and what was answered, and the promises that it must keep.

Times are the campaign's own, which no fault skews.
"""

import math
from dataclasses import dataclass, field

ROWS = 20  # In each batch.


@dataclass
class Batch:
    stream: str
    number: int
    is_expired: bool  # Its rows are older than the stream's retention, so they may go at any time.
    sent: float
    acknowledged: float = math.inf
    tries: int = 0

    def value(self, row):
        return 2**53 + self.number * ROWS + row  # A float would not keep it.


@dataclass(frozen=True)
class Tally:
    """What an answer says of one batch."""

    rows: int
    distinct: int
    least: int
    most: int


@dataclass(frozen=True)
class Answer:
    stream: str
    sql: str
    asked: float
    answered: float
    numbers: range  # The batches that it is about.
    tallies: dict[int, Tally] | None = None
    total: int | None = None  # Instead of tallies: the rows of them all that have not expired.
    is_final: bool = False


@dataclass
class History:
    batches: dict[int, Batch] = field(default_factory=dict)
    answers: list[Answer] = field(default_factory=list)
    redis_outages: list[tuple[float, float]] = field(default_factory=list)
    surprises: list[str] = field(default_factory=list)  # Replies that no fault explains.

    def may_double(self, batch):
        """Only if it was sent again, and Redis failed between its first try and its reply."""
        return batch.tries > 1 and any(
            start < batch.acknowledged and batch.sent < end for start, end in self.redis_outages
        )

    def violations(self):
        """The kind of each, and what shows it."""
        found = [("surprise", text) for text in self.surprises]
        kept = {n for answer in self.answers if answer.is_final for n in answer.tallies}
        for answer in self.answers:
            check = self._check_total if answer.tallies is None else self._check_tallies
            found += [(kind, f"{text}: {answer.sql}") for kind, text in check(answer, kept)]
        return found

    def _about(self, answer):
        batches = (self.batches.get(number) for number in answer.numbers)
        return [b for b in batches if b and b.stream == answer.stream and b.sent < answer.answered]

    def _most_copies(self, batch):
        return batch.tries if self.may_double(batch) else 1

    def _check_tallies(self, answer, kept):
        batches = self._about(answer)
        for number in answer.tallies.keys() - {batch.number for batch in batches}:
            yield "wrong", f"batch {number} was not sent, or not asked for"
        for batch in batches:
            tally = answer.tallies.get(batch.number)
            if tally is None:
                if batch.acknowledged < answer.asked and not batch.is_expired:
                    yield "wrong" if batch.number in kept else "lost", f"{batch} is missing"
            elif tally != Tally(tally.rows, ROWS, batch.value(0), batch.value(ROWS - 1)):
                yield "wrong", f"{batch} came back as {tally}"
            elif tally.rows % ROWS or tally.rows > ROWS * self._most_copies(batch):
                yield "doubled", f"{batch} has {tally.rows} rows"
            elif batch.is_expired and answer.is_final:
                yield "wrong", f"{batch} has outlived its retention"

    def _check_total(self, answer, _):
        batches = [batch for batch in self._about(answer) if not batch.is_expired]
        least = ROWS * sum(batch.acknowledged < answer.asked for batch in batches)
        most = ROWS * sum(map(self._most_copies, batches))
        if not least <= answer.total <= most:
            yield "miscounted", f"{answer.total} rows is not from {least} to {most}"

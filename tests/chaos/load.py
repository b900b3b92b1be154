"""Steady keyed ingest and queries, written into a history."""

import itertools
import json
import math
import time
from datetime import UTC, datetime, timedelta

import httpx

from tests.chaos.history import ROWS, Answer, Batch, Tally
from tests.support.api import ALL_TIME

STREAMS = PLAIN, DATED = "plain", "dated"  # The second has a time column and retention.
RETENTION_DAYS = 3
PAUSE_S = 0.1
SEND_TIMEOUT_S = 2.5  # Shorter than some faults, so a retry can overtake its first try.
LOST_REPLIES = 0.1  # The share of 200s that a sender pretends not to have got.
RECENT = 150

TALLY = "count(*), count(DISTINCT row), min(value), max(value)"


class Load:
    def __init__(self, history, is_over):
        self._history = history
        self._is_over = is_over
        self._numbers = itertools.count()
        self._http = httpx.Client(auth=("admin", "admin"), trust_env=False, verify=False)

    def send(self, url, random, deadline):
        while not self._is_over.wait(PAUSE_S):
            stream, number = random.choice(STREAMS), next(self._numbers)
            is_expired = stream == DATED and random.random() < 0.2
            batch = Batch(stream, number, is_expired, time.monotonic())
            self._history.batches[number] = batch
            body = _body(batch, random)
            headers = {"X-P-Stream": stream, "Idempotency-Key": str(number)}
            while batch.acknowledged == math.inf and time.monotonic() < deadline():
                batch.tries += 1
                options = {"content": body, "headers": headers, "timeout": SEND_TIMEOUT_S}
                reply = self._post(f"{url}/api/v1/ingest", **options)
                if reply is None or random.random() < LOST_REPLIES:
                    time.sleep(PAUSE_S)
                elif reply == {"accepted": ROWS}:
                    batch.acknowledged = time.monotonic()
                else:
                    self._history.surprises.append(f"{batch} got {reply}")
                    break

    def read(self, url, random):
        """Each kind of question takes other shortcuts."""
        while not self._is_over.wait(PAUSE_S):
            stream, newest = random.choice(STREAMS), len(self._history.batches)
            first = random.choice([max(0, newest - RECENT), random.randint(0, newest)])
            match random.choice(["range", "word", "count"]):
                case "range":
                    condition = f"batch >= {first} AND batch < {first + 2 * RECENT}"
                    self.tally(url, stream, condition, range(first, first + 2 * RECENT))
                case "word":
                    self.tally(url, stream, f"search(text, 'w{first}x')", range(first, first + 1))
                case "count":
                    self._count(url, stream)

    def tally(self, url, stream, condition, numbers, is_final=False):
        """Returns the answer, if there was one."""
        sql = f"SELECT batch, {TALLY} FROM {stream} WHERE {condition} GROUP BY 1"
        asked = time.monotonic()
        if (rows := self._query(url, sql)) is None:
            return None
        tallies = {number: Tally(*rest) for number, *rest in (row.values() for row in rows)}
        answer = Answer(stream, sql, asked, time.monotonic(), numbers, tallies, is_final=is_final)
        self._history.answers.append(answer)
        return answer

    def _count(self, url, stream):
        sql, asked = f"SELECT count(*) AS n FROM {stream} WHERE age = 'new'", time.monotonic()
        if rows := self._query(url, sql):
            numbers = range(max(list(self._history.batches)) + 1)
            answer = Answer(stream, sql, asked, time.monotonic(), numbers, total=rows[0]["n"])
            self._history.answers.append(answer)

    def _query(self, url, sql):
        return self._post(f"{url}/api/v1/query", json={"query": sql, **ALL_TIME}, timeout=20)

    def _post(self, url, **options):
        """None if the request failed in a way that faults allow."""
        try:
            reply = self._http.post(url, **options)
        except httpx.TransportError:
            return None
        if reply.is_client_error:
            self._history.surprises.append(f"{url} answered {reply.status_code}: {reply.text}")
        return reply.json() if reply.is_success else None


def example():
    """A row with every column that the questions name, of no batch that they ask about."""
    now = datetime.now(UTC).isoformat()
    return {"at": now, "batch": -1, "row": 0, "value": 0, "age": "first", "text": ""}


def _body(batch, random):
    age = timedelta(days=RETENTION_DAYS + 2 if batch.is_expired else random.random() * 2)
    rows = [
        {
            "at": (datetime.now(UTC) - age).isoformat(),
            "batch": batch.number,
            "row": row,
            "value": batch.value(row),
            "age": "old" if batch.is_expired else "new",
            "text": f"row {row} of w{batch.number}x",
            f"extra_{batch.number // 200}": random.choice([1, 1.5, "text"]),  # The schema grows.
        }
        for row in range(ROWS)
    ]
    return json.dumps(rows)

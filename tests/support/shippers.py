"""Steady ingest from a few threads, which remember what was acknowledged."""

import itertools
import threading
import time

import httpx

from tests.support.api import Api, eventually

BATCH = 20
MAX_BATCHES = 20_000


class Shippers:
    """With keys, a batch is retried until it is acknowledged. Without, it gets one try."""

    def __init__(self, url, stream, *, keyed, threads=4):
        self.acknowledged = set()
        self.statuses = set()
        self._stream = stream
        self._keyed = keyed
        self._numbers = itertools.count()
        self._stopping = threading.Event()
        self._give_up_at = float("inf")
        self._threads = [
            threading.Thread(target=self._ship, args=[Api(url)]) for _ in range(threads)
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        self.send_more()
        return self

    def __exit__(self, *_):
        self._give_up_at = time.monotonic() + 40
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def send_more(self, batches=20):
        goal = len(self.acknowledged) + batches * BATCH
        eventually(lambda: len(self.acknowledged) >= goal)

    def check(self, api):
        """Each acknowledged event is there exactly once."""
        stored = api.column(f"SELECT id FROM {self._stream}")
        assert len(stored) == len(set(stored))
        assert self.acknowledged <= set(stored)
        assert self.statuses <= {200, 503}
        if self._keyed:
            assert self.acknowledged == set(stored)

    def _ship(self, api):
        while not self._stopping.wait(0.005) and (number := next(self._numbers)) < MAX_BATCHES:
            ids = range(number * BATCH, (number + 1) * BATCH)
            while not self._send(api, ids) and self._keyed and time.monotonic() < self._give_up_at:
                time.sleep(0.05)

    def _send(self, api, ids):
        headers = {"Idempotency-Key": f"batch-{ids[0]}"} if self._keyed else {}
        try:
            status = api.post(self._stream, [{"id": n} for n in ids], headers).status_code
        except httpx.TransportError:
            return False
        self.statuses.add(status)
        if status == 200:
            self.acknowledged.update(ids)
        return status == 200

"""The coordinator of a cluster."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import cast

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from common.cluster.coordination import CoordinatorDown

log = logging.getLogger(__name__)

# A call is tried twice, because a node that was paused finds its first try timed out.
TIMEOUT_S = 1.5
REST_AFTER_FAILURE_S = 1  # Calls fail at once for this long, so an outage does not slow ingest.

# The empty string stands for "no value".
SWAP = """
local held = redis.call('GET', KEYS[1])
if (held or '') == ARGV[1] then
  if ARGV[2] == '' then redis.call('DEL', KEYS[1])
  else redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) end
end
return held
"""


class RedisCoordinator:
    def __init__(self, url: str, deployment: str) -> None:
        pool = BlockingConnectionPool.from_url(
            url,
            timeout=2 * TIMEOUT_S,
            socket_timeout=TIMEOUT_S,
            socket_connect_timeout=TIMEOUT_S,
            retry=Retry(NoBackoff(), 1),
        )
        self._redis = Redis.from_pool(pool)
        self._prefix = f"skidway:{deployment}:"  # Several deployments may share one Redis.
        self._failed_at: float | None = None

    async def get(self, key: str) -> bytes | None:
        with self._faults():
            return cast(bytes | None, await self._redis.get(self._prefix + key))

    async def put(self, entries: list[tuple[str, bytes, float]]) -> None:
        with self._faults():
            pipeline = self._redis.pipeline(transaction=False)
            for key, value, ttl_s in entries:
                pipeline.set(self._prefix + key, value, px=_milliseconds(ttl_s))
            await pipeline.execute()

    async def swap(
        self, key: str, expected: bytes | None, value: bytes | None, ttl_s: float
    ) -> bytes | None:
        arguments = self._prefix + key, expected or b"", value or b"", _milliseconds(ttl_s)
        with self._faults():
            return cast(bytes | None, await self._redis.eval(SWAP, 1, *arguments))

    async def announce_commit(self, stream: str) -> None:
        with suppress(CoordinatorDown), self._faults():
            await self._redis.publish(self._prefix + "commits", stream)

    async def announced_commits(self) -> AsyncIterator[str]:
        while True:
            with suppress(RedisError, OSError):
                async with self._redis.pubsub(ignore_subscribe_messages=True) as subscription:
                    await subscription.subscribe(self._prefix + "commits")
                    async for message in subscription.listen():
                        yield message["data"].decode(errors="replace")
            await asyncio.sleep(REST_AFTER_FAILURE_S)

    async def close(self) -> None:
        with suppress(RedisError, OSError):
            await self._redis.aclose()

    @contextmanager
    def _faults(self) -> Iterator[None]:
        if self._failed_at and time.monotonic() < self._failed_at + REST_AFTER_FAILURE_S:
            raise CoordinatorDown
        try:
            yield
        except (RedisError, OSError) as error:
            if not self._failed_at:
                log.warning("Redis is down, so a retried batch may be stored twice: %s", error)
            self._failed_at = time.monotonic()
            raise CoordinatorDown from error
        if self._failed_at:
            log.info("Redis is back")
            self._failed_at = None


def _milliseconds(seconds: float) -> int:
    return max(1, round(seconds * 1000))

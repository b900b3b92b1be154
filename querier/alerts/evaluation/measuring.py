"""Run a rule's query. A result is whole, or it is an error."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import msgspec
import pyarrow as pa

from common.auth import Caller
from common.catalog.names import StreamName
from common.clock import Clock
from common.errors import Kind, ServiceError
from common.settings import MIB
from querier.alerts.evaluation.sharing import Round, SharedSnapshots
from querier.alerts.evaluation.sifting import Sieve, Sifted
from querier.alerts.rules.definition import Condition
from querier.alerts.rules.state import MAX_GROUPS, Key, Source
from querier.query.output import Format, Output
from querier.query.service import Answer, Queries, Query
from querier.query.time_range import TimeRange

MAX_RESULT_BYTES = 16 * MIB


@dataclass(frozen=True, slots=True)
class Measurer:
    queries: Queries
    clock: Clock
    timeout_s: float

    async def examine(self, caller: Caller, condition: Condition) -> Source:
        """Check a rule without reading a row, so that it can be saved during an outage too."""
        from querier.alerts.evaluation.statement import source_of  # sqlglot would slow the start.

        condition.check(self.clock())
        output = Output(format=Format.ARROW)
        try:
            answer, data = await self._ask(caller, condition.query, TimeRange(0, 0), output)
        except ServiceError as error:
            raise ServiceError(error.kind, f"query: {error}") from error
        result = pa.ipc.open_stream(data).read_all()
        return await asyncio.to_thread(source_of, condition.query, list(answer.streams), result)

    def within(self, shared: Round) -> "Measurer":
        """For one query."""
        plain = self.queries.snapshots
        snapshots = SharedSnapshots(plain.catalog, plain.peers, shared)
        return replace(self, queries=replace(self.queries, snapshots=snapshots))

    async def look_ahead(self, source: Source, span: TimeRange) -> None:
        """Wait for the bucket before taking a worker. What fails here, the query will report."""
        with suppress(ServiceError):
            for stream in source.streams:
                await self.queries.snapshots.take(StreamName(stream), span)

    async def measure(
        self,
        caller: Caller,
        condition: Condition,
        source: Source,
        span: TimeRange,
        known: Iterable[Key] = (),
    ) -> Sifted:
        sieve = Sieve(source.value_column, condition.threshold_config, frozenset(known), MAX_GROUPS)
        answer, data = await self._ask(caller, condition.query, span, Output(reducer=sieve))
        if silent := answer.silent:
            raise ServiceError(
                Kind.UNAVAILABLE,
                f"ingestor {', '.join(silent)} may hold rows of the window, and does not answer; "
                f"start it again, or give up on it with DELETE /api/v1/cluster/{silent[0]}",
            )
        return msgspec.json.decode(data, type=Sifted)

    async def _ask(
        self, caller: Caller, sql: str, span: TimeRange, output: Output
    ) -> tuple[Answer, bytes]:
        # A partial answer names a silent ingestor at once. A whole one would wait for it first.
        query, data = Query(caller, sql, span, output, partial=True), bytearray()
        try:
            async with asyncio.timeout(self.timeout_s), self.queries.answer(query) as answer:
                async for piece in answer.rows:
                    data += piece
                    if len(data) > MAX_RESULT_BYTES:
                        raise ServiceError(Kind.INVALID, "the result is too large for a rule")
        except TimeoutError as error:
            raise ServiceError(
                Kind.FAILED, f"the query timed out after {self.timeout_s:g} s; narrow it"
            ) from error
        return answer, bytes(data)

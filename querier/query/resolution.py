"""What each table in a statement stands for, to one caller.

A name means the stream of that very name; else the one stream with that name in another letter
case, since SQL folds unquoted names; else a view. Only what the caller may read counts, so the
answer is the same whether or not anything else exists. Views cost a query of streams no request.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from common.auth import Action, Caller
from common.catalog.names import StreamName, is_stream_name
from common.errors import Kind, ServiceError
from querier.catalog.reader import Catalog
from querier.catalog.snapshot import Snapshot
from querier.query.messages import Found, Stream
from querier.saved.sight import Sight
from querier.saved.views import TABLE_FUNCTIONS, Definition, Views, in_order, view_key

MAX_NAMES = 1000  # Each costs requests to the bucket.
CONCURRENT_LOOK_UPS = 16  # For one statement. Each takes a thread that all requests share.

Meaning = Snapshot | Definition | None


class Tables(NamedTuple):
    snapshots: dict[str, Snapshot]
    views: dict[str, Found]  # Each comes after those that it reads.

    @property
    def streams(self) -> dict[str, Stream]:
        heads = {name: snapshot.head for name, snapshot in self.snapshots.items()}
        return {name: Stream(head.schema, head.config.time_column) for name, head in heads.items()}


class Resolution:
    def __init__(
        self,
        caller: Caller,
        catalog: Catalog,
        views: Views,
        take: Callable[[StreamName], Awaitable[Snapshot]] | None = None,
    ) -> None:
        """Without `take`, a snapshot has the stream's head and no rows."""
        self._caller = caller
        self._catalog = catalog
        self._views = views
        self._take = take or self._head_only
        self._folders: list[StreamName] | None = None
        self._listing = asyncio.Lock()

    async def tables(
        self, statement: Found, find_tables: Callable[[str], Awaitable[Found]]
    ) -> Tables:
        """Everything that the statement reads, down through its views."""
        snapshots: dict[str, Snapshot] = {}
        views: dict[str, Found] = {}
        names, seen = statement.tables, set(statement.tables)
        while names:
            for name, meaning in (await self.meanings(names)).items():
                if isinstance(meaning, Snapshot):
                    snapshots[name] = meaning
                elif meaning:
                    views[name] = await find_tables(meaning.query)
            names = sorted({name for view in views.values() for name in view.tables} - seen)
            seen.update(names)
        if len(views) > 1:
            order = in_order({name: frozenset(view.tables) for name, view in views.items()})
            views = {name: views[name] for name in order if name in views}
        return Tables(snapshots, views)

    async def meanings(self, names: Sequence[str]) -> dict[str, Meaning]:
        """All at once, so that the streams of a join are seen at about the same moment."""
        if len(names) == 1:  # As most are, and this needs no task.
            return {names[0]: await self._meaning(names[0])}
        if len(names) > MAX_NAMES:
            raise ServiceError(Kind.INVALID, f"name at most {MAX_NAMES} streams and views at once")
        turns = asyncio.Semaphore(CONCURRENT_LOOK_UPS)

        async def look_up(name: str) -> Meaning:
            async with turns:
                return await self._meaning(name)

        tasks = {name: asyncio.create_task(look_up(name)) for name in names}
        try:
            return {name: await task for name, task in tasks.items()}
        finally:
            for task in tasks.values():
                task.cancel()
            await asyncio.gather(*tasks.values(), return_exceptions=True)

    async def _meaning(self, name: str) -> Meaning:
        if not is_stream_name(name):
            return None
        found = await self._stream(name) or await self._respelled(name)
        if found or name in TABLE_FUNCTIONS:
            return found
        view = await self._view(name)
        if view is None:
            self._caller.require(Action.QUERY, name)
        return view

    async def _stream(self, name: str) -> Snapshot | None:
        try:
            if self._caller.may(Action.QUERY, name):
                return await self._take(StreamName(name))
        except ServiceError as error:
            if error.kind is not Kind.NOT_FOUND:
                raise
        return None

    async def _respelled(self, name: str) -> Snapshot | None:
        if self._views.has_seen(view_key(name)):  # Its queries need not list the bucket each time.
            streams = [head.name for head in self._catalog.heads.all_last_seen()]
        else:
            async with self._listing:
                if self._folders is None:
                    self._folders = await asyncio.to_thread(self._catalog.folders)
                streams = self._folders
        spellings = [other for other in streams if other.lower() == name != other]
        found = [snapshot for other in spellings if (snapshot := await self._stream(other))]
        return found[0] if len(found) == 1 else None

    async def _view(self, name: str) -> Definition | None:
        views = await self._views.all()
        view = views.get(view_key(name))
        return view.body if view and Sight(self._caller, views).sees(view) else None

    async def _head_only(self, name: StreamName) -> Snapshot:
        return Snapshot(await asyncio.to_thread(self._catalog.head, name), [], [], {})

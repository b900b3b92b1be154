"""/api/v1/alerts."""

from dataclasses import dataclass
from typing import Annotated, get_args

from aiohttp import web
from msgspec import Meta, Struct

from common.auth import Action
from common.clock import LATEST, Clock
from common.errors import Kind, ServiceError, excerpt
from common.events.times import parse_written
from common.web.bodies import read_json
from common.web.routes import CALLER, Route, json_response
from querier.alerts import shapes
from querier.alerts.rules.definition import Condition, Definition, Name, Severity
from querier.alerts.rules.history import MAX_EVENTS
from querier.alerts.rules.state import Entry
from querier.alerts.service import Alerts, Standing
from querier.api.options import query_string
from querier.api.tags import split_tags
from querier.query.time_range import duration

ALL = "/api/v1/alerts"
ONE = ALL + "/{id}"


class Muting(Struct):
    state: Name


class _Listing(Struct):
    tags: str = ""
    offset: Annotated[int, Meta(ge=0)] = 0
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100


class _Past(Struct):
    limit: Annotated[int, Meta(ge=1, le=MAX_EVENTS)] = 100


@dataclass(frozen=True, slots=True)
class AlertsApi:
    alerts: Alerts
    clock: Clock

    def routes(self) -> list[Route]:
        read, manage = Action.READ_ALERTS, Action.MANAGE_ALERTS
        return [
            Route("GET", ALL, self.summaries, requires=read),
            Route("POST", ALL, self.create, requires=manage),
            Route("GET", f"{ALL}/list_tags", self.tags, requires=read),
            Route("POST", f"{ALL}/preview", self.preview, requires=read),
            Route("GET", ONE, self.get, requires=read),
            Route("PUT", ONE, self.edit, requires=manage),
            Route("DELETE", ONE, self.delete, requires=manage),
            Route("GET", f"{ONE}/history", self.history, requires=read),
            Route("PATCH", f"{ONE}/enable", self.switch, requires=manage),
            Route("PATCH", f"{ONE}/disable", self.switch, requires=manage),
            Route("PATCH", f"{ONE}/update_notification_state", self.mute, requires=manage),
            Route("PUT", f"{ONE}/evaluate_alert", self.evaluate, requires=manage),
        ]

    async def summaries(self, request: web.Request) -> web.Response:
        asked = query_string(request, _Listing)
        entries, now = await self.alerts.visible(request[CALLER]), self.clock()
        if tags := set(split_tags(asked.tags)):
            entries = [e for e in entries if tags.intersection(e.rule.definition.tags or ())]
        page = sorted(entries, key=_urgency)[asked.offset : asked.offset + asked.limit]
        response = json_response([shapes.summary(entry, now) for entry in page])
        response.headers["X-P-Total"] = str(len(entries))
        return response

    async def tags(self, request: web.Request) -> web.Response:
        entries = await self.alerts.visible(request[CALLER])
        return json_response(sorted({t for e in entries for t in e.rule.definition.tags or ()}))

    async def preview(self, request: web.Request) -> web.Response:
        condition = await read_json(request, Condition)
        source, sifted = await self.alerts.preview(request[CALLER], condition)
        groups = sorted(sifted.readings, key=lambda reading: not reading.firing)
        fires = any(reading.firing for reading in groups)
        return json_response(shapes.AlertPreview(source.streams, fires, groups, sifted.group_count))

    async def create(self, request: web.Request) -> web.Response:
        definition = await read_json(request, Definition)
        return self._show(await self.alerts.create(request[CALLER], definition))

    async def get(self, request: web.Request) -> web.Response:
        return self._show(await self.alerts.get(request[CALLER], _id(request)))

    async def edit(self, request: web.Request) -> web.Response:
        definition = await read_json(request, Definition)
        return self._show(await self.alerts.edit(request[CALLER], _id(request), definition))

    async def delete(self, request: web.Request) -> web.Response:
        await self.alerts.delete(request[CALLER], _id(request))
        return web.Response(text=f"deleted alert {_id(request)}\n")

    async def history(self, request: web.Request) -> web.Response:
        limit = query_string(request, _Past).limit
        events = await self.alerts.events(request[CALLER], _id(request))
        return json_response([shapes.event(event) for event in reversed(events[-limit:])])

    async def switch(self, request: web.Request) -> web.Response:
        is_enabled = request.path.endswith("/enable")
        return self._show(await self.alerts.switch(request[CALLER], _id(request), is_enabled))

    async def mute(self, request: web.Request) -> web.Response:
        until = _muted_until((await read_json(request, Muting)).state, self.clock())
        return self._show(await self.alerts.mute(request[CALLER], _id(request), until))

    async def evaluate(self, request: web.Request) -> web.Response:
        return self._show(await self.alerts.evaluate(request[CALLER], _id(request)))

    def _show(self, standing: Standing) -> web.Response:
        return json_response(shapes.alert(*standing, self.clock()))


def _id(request: web.Request) -> str:
    return request.match_info["id"]


def _urgency(entry: Entry) -> tuple[object, ...]:
    rule, state = entry.rule, entry.state
    severity = get_args(Severity).index(rule.definition.severity)
    is_well = not state.firing, not state.failure, not rule.is_enabled
    return *is_well, severity, rule.definition.title, rule.id


def _muted_until(state: str, now: int) -> int:
    if state in ("notify", "indefinite"):
        return 0 if state == "notify" else LATEST
    length = duration(state)
    until = parse_written(state) if length is None else now + length
    if until is None or until <= now:
        raise ServiceError(
            Kind.INVALID,
            f"state {excerpt(state)} is not 'notify', 'indefinite', a duration such as '2h' "
            "or an RFC 3339 time in the future",
        )
    return min(until, LATEST)

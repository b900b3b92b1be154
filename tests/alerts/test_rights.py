"""Rules and targets, as callers with different grants meet them. Queries are stood in for."""

import asyncio
import time
from types import SimpleNamespace

import msgspec
import pytest

from common.auth import EVERY_STREAM, Action, Caller
from common.errors import ServiceError
from common.store.local import LocalStore
from querier.alerts import shapes
from querier.alerts.book import Book
from querier.alerts.definition import Definition
from querier.alerts.directory import Directory
from querier.alerts.history import History
from querier.alerts.service import Alerts
from querier.alerts.sifting import Reading, Sifted
from querier.alerts.state import Source
from querier.alerts.targets import Target
from querier.alerts.watcher import Watcher
from tests.support.alerting import definition

READING = Action.QUERY, Action.READ_ALERTS
WRITING = *READING, Action.MANAGE_ALERTS


def person(name, actions, streams):
    return Caller(name, dict.fromkeys(actions, frozenset(streams)))


ADMIN, WRITER = person("admin", WRITING, EVERY_STREAM), person("writer", WRITING, ["app"])
READER = person("reader", READING, ["app"])


class Queries:
    """A query here is the names of its streams."""

    async def examine(self, caller, condition):
        return Source(tuple(condition.query.split()), 0, False)

    async def measure(self, caller, condition, source, known):
        self.last_caller = caller
        return Sifted([Reading({"from": condition.query}, 1, True)], 1)


@pytest.fixture
def world(tmp_path):
    people = {caller.name: caller for caller in (ADMIN, WRITER, READER)}
    authenticator, queries = SimpleNamespace(named=people.get), Queries()
    store, clock = LocalStore(tmp_path), time.time_ns
    book = Book(store, clock, lambda draft: None)
    watcher = Watcher(book, queries, authenticator, None, clock, 1)
    directory, history = Directory(store, book), History(store, book)
    alerts = Alerts(book, directory, history, queries, watcher, authenticator, clock)
    with asyncio.Runner() as runner:
        yield SimpleNamespace(alerts=alerts, people=people, queries=queries, run=runner.run)


def on(streams, **more):
    return msgspec.convert(definition(streams, **more), Definition)


def create(world, caller, written):
    return world.run(world.alerts.create(caller, written))[0].rule.id


def test_a_rule_is_hidden_from_whoever_lacks_one_of_its_streams(world):
    alerts, rule = world.alerts, create(world, ADMIN, on("app payroll"))
    assert world.run(alerts.visible(WRITER)) == []
    for call in (
        *(action(WRITER, rule) for action in (alerts.get, alerts.events, alerts.delete)),
        alerts.evaluate(WRITER, rule),
        alerts.edit(WRITER, rule, on("app")),
        alerts.switch(WRITER, rule, False),
        alerts.mute(WRITER, rule, 1),
    ):
        with pytest.raises(ServiceError, match="there is no alert"):
            world.run(call)

    world.run(alerts.evaluate(ADMIN, rule))
    world.run(alerts.edit(ADMIN, rule, on("app")))
    shown = shapes.alert(*world.run(alerts.get(READER, rule)), 0)
    seen = shown, world.run(alerts.events(READER, rule))
    assert "payroll" not in repr(seen)
    assert "payroll" in repr(world.run(alerts.events(ADMIN, rule)))
    with pytest.raises(ServiceError, match="may not manage alerts"):
        world.run(alerts.delete(READER, rule))


def test_a_rule_runs_as_whoever_last_wrote_its_query_on_its_own_streams_only(world):
    alerts, rule = world.alerts, create(world, ADMIN, on("app"))

    def runs_as():
        entry, _ = world.run(alerts.evaluate(ADMIN, rule))
        return (
            entry.state.failure.message if entry.state.failure else world.queries.last_caller.name
        )

    world.run(alerts.edit(WRITER, rule, on("app", title="renamed")))
    assert runs_as() == "admin"
    assert not world.queries.last_caller.may(Action.QUERY, "payroll")
    world.run(alerts.edit(WRITER, rule, on("app ")))
    assert runs_as() == "writer"
    world.people["writer"] = person("writer", WRITING, ["other"])
    assert "may no longer query" in runs_as()
    del world.people["writer"]
    assert "no longer exists" in runs_as()
    world.run(alerts.edit(ADMIN, rule, on("app ")))
    assert runs_as() == "admin"


def test_a_target_can_be_moved_only_by_one_who_may_see_what_it_is_sent(world):
    directory = world.alerts.directory
    given = Target(name="n", type="webhook", endpoint="https://never-called.test")
    target = world.run(directory.create(given)).id
    world.run(directory.edit(WRITER, target, given))
    create(world, ADMIN, on("payroll", targets=[target]))
    with pytest.raises(ServiceError, match="may not see"):
        world.run(directory.edit(WRITER, target, given))

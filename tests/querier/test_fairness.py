"""Queries can be listed and killed, and nobody's keep another user waiting."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from common.errors import ServiceError
from querier.query.fairness import MAX_WAITING, Evicted, Turns
from tests.support.access import reader_of
from tests.support.api import Api, eventually, ok, refused
from tests.support.deployments import Standalone, running
from tests.support.views import ENDLESS, view


def states(api):
    return sorted(query["state"] for query in api.get("/queries"))


def test_a_pile_of_endless_queries_delays_nobody_and_can_be_killed(tmp_path):
    with ThreadPoolExecutor(4) as pool, running(Standalone(tmp_path, P_QUERY_WORKERS="2")) as team:
        hog, ann = reader_of(team.api, "app"), reader_of(team.api, "app")
        pile = [pool.submit(hog.query, ENDLESS) for _ in range(4)]
        eventually(lambda: states(hog) == ["running", "running", "waiting", "waiting"])
        assert ann.column("SELECT 1") == ann.column("SELECT 1") == [1]
        assert states(hog) == ["running", "waiting", "waiting", "waiting"]

        listed = team.api.get("/queries")
        assert {(query["user"], query["query"]) for query in listed} == {(hog.name, ENDLESS)}
        assert ann.get("/queries") == []
        refused(ann.http.delete(f"/queries/{listed[0]['id']}"), 404)
        for query, killer in zip(listed, [team.api, hog] * 2, strict=True):
            ok(killer.http.delete(f"/queries/{query['id']}"))
        replies = sorted((each.result().status_code, each.result().text) for each in pile)
        killers = ["admin", "admin", hog.name, hog.name]
        assert replies == [(409, f"the query was killed by '{name}'\n") for name in killers]
        assert team.api.get("/queries") == []
        assert hog.column("SELECT 2") == [2]


def test_query_nodes_share_queries_views_and_budgets(start_cluster):
    cluster = start_cluster()
    other = cluster.another(cluster.querier).start()
    here, there = Api(cluster.querier.url), Api(other.url)
    with ThreadPoolExecutor(1) as pool:
        endless = pool.submit(there.query, ENDLESS)
        [query] = eventually(lambda: here.get("/queries"))
        ok(here.http.delete(f"/queries/{query['id']}"))
        refused(endless.result(), 409, "killed by 'admin'")

    for n in (1, 2):
        assert there.column(f"SELECT n FROM {view(here, 'v', f'SELECT {n} AS n')}") == [n]

    cluster.direct[0].ingest("app", {"n": 1})
    ok(there.http.put("/logstream/app/budget", json={"bytesPerSecond": 1}))
    for ingestor in cluster.direct:
        ingestor.ingest("app", {"m": "x" * 1000})
        refused(ingestor.post("app", {"n": 2}), 503, "over its budget")

    other.kill()
    assert ok(here.http.get("/queries")).headers["X-P-Incomplete"] == query["node"]
    refused(here.http.delete("/queries/0"), 503, query["node"])


class Users:
    """Queries that hold their turn until they are cancelled or evicted."""

    def __init__(self, size, evict_after_s=3600):
        self.turns = Turns(size, evict_after_s)
        self.holding = []

    async def ask(self, users, is_sending=False, lost_s=0):
        async def query(user):
            async with self.turns.take(user, lost_s) as turn, turn.eviction.allowed():
                turn.is_sending = lambda: is_sending
                self.holding.append(entry := (user, asyncio.current_task()))
                try:
                    await asyncio.Event().wait()
                finally:
                    self.holding.remove(entry)

        tasks = [asyncio.create_task(query(user)) for user in users]
        await self.settle()
        return tasks

    async def end(self, user):
        next(task for name, task in self.holding if name == user).cancel()
        return await self.settle()

    async def settle(self):
        for _ in range(5):
            await asyncio.sleep(0)
        return "".join(sorted(user for user, _ in self.holding))


def test_a_free_worker_goes_to_whoever_holds_fewest():
    async def scenario():
        users = Users(4)
        await users.ask("aaaaaabbb")
        assert await users.settle() == "aaaa"
        assert [await users.end("a") for _ in range(3)] == ["aaab", "aabb", "aabb"]

    asyncio.run(scenario())


def test_with_one_worker_users_take_turns():
    async def scenario():
        users = Users(1)
        await users.ask("aaabbc")
        assert [await users.end(user) for user in "abcab"] == list("bcaba")

    asyncio.run(scenario())


def test_the_last_worker_is_kept_for_a_user_who_was_here_lately():
    async def scenario():
        users = Users(4)
        await users.ask("baaaaa")
        assert await users.end("b") == "aaa"
        await users.ask("c")
        assert await users.settle() == "aaac"

    asyncio.run(scenario())


def test_eviction_takes_the_newest_that_sends_no_rows():
    async def scenario():
        users = Users(4, evict_after_s=0.01)
        _, newest = await users.ask("aa")
        await users.ask("a", is_sending=True)
        await users.ask("bc")
        with pytest.raises(Evicted):
            await asyncio.wait_for(newest, 30)
        assert await users.settle() == "aabc"

    asyncio.run(scenario())


def test_when_each_worker_has_its_own_user_the_rest_take_turns_with_the_newest():
    async def scenario():
        users = Users(3, evict_after_s=0.01)
        _, _, third, fourth, _ = await users.ask("abcde")
        for newest in (third, fourth):
            with pytest.raises(Evicted):
                await asyncio.wait_for(newest, 30)
        assert await users.settle() == "abe"

    asyncio.run(scenario())


def test_a_turn_is_longer_by_the_time_that_its_query_has_lost():
    async def scenario():
        users = Users(2, evict_after_s=0.01)
        await users.ask("a")
        began = time.monotonic()
        [again] = await users.ask("b", lost_s=0.4)
        await users.ask("c")
        with pytest.raises(Evicted):
            await asyncio.wait_for(again, 30)
        assert time.monotonic() - began >= 0.5

    asyncio.run(scenario())


def test_the_oldest_query_is_never_stopped_nor_a_users_only_one_that_sends_rows():
    async def scenario():
        users = Users(2, evict_after_s=0.01)
        await users.ask("a")
        await users.ask("b", is_sending=True)
        await users.ask("c")
        await asyncio.sleep(0.3)  # Time enough for a wrong eviction.
        assert await users.settle() == "ab"

    asyncio.run(scenario())


def test_a_users_queue_is_bounded_and_leaving_it_costs_no_worker():
    async def scenario():
        users = Users(1)
        first, *waiting, excess = await users.ask("a" * (MAX_WAITING + 2))
        with pytest.raises(ServiceError, match="waiting for a worker"):
            await excess
        for task in (first, *waiting):
            task.cancel()
        await users.ask("b")
        assert await users.settle() == "b"

    asyncio.run(scenario())

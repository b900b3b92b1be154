"""Access control with 10,000 users and 10,000 keys: what it costs, and how soon a change holds."""

import asyncio
import subprocess
import time
from base64 import b64encode
from collections.abc import Iterator
from functools import partial
from statistics import median

import aiohttp
import httpx
import uvloop
from aiohttp.test_utils import make_mocked_request

from bench import load, systems
from bench.results import median_ms
from common.access.gate import open_gate
from common.auth import Action
from common.cluster.embedded import EmbeddedCoordinator
from common.settings import Settings
from common.store.local import LocalStore
from common.web.guard import Guard
from common.web.routes import CALLER
from common.web.site import Site
from deploy.processes import Process
from deploy.programs import program

ACCOUNTS = 10_000  # Of each kind.
ADMIN_CONNECTIONS = 64
SECONDS = 5
CHECKS = 200  # About as many requests as are in flight at once.
CHANGES = 10

KEYS = "/api/prism/v1/apikeys"
ROLE = [{"privilege": "ingestor", "resource": {"stream": "logs"}}]


def cost(events: list[bytes]) -> Iterator[str]:
    with systems.standalone() as system:
        began = time.perf_counter()
        credentials = _populate(system)
        seconds = time.perf_counter() - began
        reset = "/user/user0/generate-new-password"
        change = median_ms(lambda: system.api.post(reset).raise_for_status(), CHANGES)
        listing = median_ms(lambda: system.api.get("/users").raise_for_status(), CHANGES)
        yield (
            f"{ACCOUNTS:,} users and as many keys are made in {seconds:.1f} s; then one change "
            f"takes {change:.0f} ms, and a list with roles {listing:.0f} ms"
        )
        for name, headers in credentials.items():
            system.headers = headers | {"X-P-Stream": "logs"}
            rate = _rate(system, events)
            check_s = uvloop.run(_check_seconds(system.ingestor, system.headers))
            yield (
                f"One event a request, with {name}: {rate:.0f} a second; "
                f"the check takes {check_s * 1e9:.0f} ns, or {check_s * rate:.1%}"
            )
        flood = [str(program("wrk")), "-t1", f"-c{load.SINGLE_CONNECTIONS}", f"-d{SECONDS + 2}"]
        flood += [
            f"--header=Authorization: {_basic('user1', 'wrong')}",
            f"{system.api.base_url}about",
        ]
        with subprocess.Popen(flood, stdout=subprocess.DEVNULL):
            rate = _rate(system, events)
        yield f"Beside as many connections with a wrong password: {rate:.0f} a second"


def spread() -> Iterator[str]:
    with systems.cluster() as system, httpx.Client(trust_env=False) as http:
        _populate(system)
        for state in ("up", "down"):
            delays = []
            for number in range(CHANGES):
                name = f"{state}{number}"
                login = name, system.api.post(f"/user/{name}", json=["senders"]).text
                ask = partial(http.get, f"{system.ingestor.url}/_license", auth=login)
                while not ask().is_success:
                    pass
                time.sleep(number * 0.13)  # So that changes fall all over the nodes' periods.
                system.api.put(f"/user/{name}/role", json=[]).raise_for_status()
                began = time.perf_counter()
                while ask().is_success:
                    time.sleep(0.005)
                delays.append((time.perf_counter() - began) * 1000)
            yield (
                f"With Redis {state}, a change holds on an ingestor after {median(delays):.0f} ms; "
                f"longest {max(delays):.0f} ms"
            )
            next(process for process in system.processes if process.name == "redis").kill()


def _populate(system: systems.Skidway) -> dict[str, dict[str, str]]:
    """The headers of the last user and the last key."""
    system.api.put("/role/senders", json=ROLE).raise_for_status()
    numbers, made = iter(range(ACCOUNTS)), {}

    async def connection(session: aiohttp.ClientSession) -> None:
        for number in numbers:
            name = f"user{number}"
            async with session.post(f"/api/v1/user/{name}", json=["senders"]) as reply:
                made["a password"] = {"Authorization": _basic(name, await reply.text())}
            async with session.post(KEYS, json={"keyName": name, "roles": ["senders"]}) as reply:
                made["a key"] = {"X-API-Key": (await reply.json())["apiKey"]}

    async def make() -> None:
        async with aiohttp.ClientSession(
            system.querier.url, headers=systems.AUTHORIZATION, raise_for_status=True
        ) as session:
            await asyncio.gather(*(connection(session) for _ in range(ADMIN_CONNECTIONS)))

    uvloop.run(make())
    return made


def _rate(system: systems.Skidway, events: list[bytes]) -> float:
    system.api.delete("/logstream/logs")
    return load.single_event_rate(system, events[:100_000], SECONDS)


async def _check_seconds(server: Process, headers: dict[str, str]) -> float:
    """The server cannot run without its checks, so they are timed here, on its own users.

    As in the server, each request is new, and is checked for its route and then for its stream.
    """
    store, action = LocalStore(server.folder / "data"), Action.INGEST
    coordinator = EmbeddedCoordinator(server.folder / "bench.sqlite")
    async with open_gate(Settings(), store, "", coordinator, time.time_ns) as gate:
        guard, times = Guard(gate, Site(None)), []
        model = make_mocked_request("POST", "/api/v1/ingest", headers)
        await guard.admit(model, action)
        for _ in range(CHECKS):
            requests = [
                model.clone(
                    headers={name: text.encode().decode() for name, text in headers.items()}
                )
                for _ in range(CHECKS)
            ]
            began = time.perf_counter()
            for request in requests:
                if not guard.admit_proven(request, action):
                    raise RuntimeError("the credentials were not taken")
                request[CALLER].require(action, "logs")
            times.append((time.perf_counter() - began) / CHECKS)
    await coordinator.close()
    return median(times)


def _basic(name: str, password: str) -> str:
    return "Basic " + b64encode(f"{name}:{password}".encode()).decode()

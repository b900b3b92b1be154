"""/api/v1/targets and /api/v1/alert-target-policy."""

from dataclasses import dataclass

from aiohttp import web
from msgspec import Struct
from ulid import ULID

from common.auth import Action
from common.clock import Clock
from common.web.bodies import read_json
from common.web.routes import CALLER, Route, json_response
from querier.alerts.notices.directory import Directory, Listing
from querier.alerts.notices.policy import Policy
from querier.alerts.notices.sending import Sender
from querier.alerts.notices.targets import Target
from querier.alerts.rules.state import Notice

ALL = "/api/v1/targets"
ONE = ALL + "/{id}"
POLICY = "/api/v1/alert-target-policy"


class ListedTarget(Struct, omit_defaults=True):
    target: Target
    enabled: bool
    error: str | None = None


class Trial(Struct):
    delivered: bool
    error: str | None


@dataclass(frozen=True, slots=True)
class TargetsApi:
    directory: Directory
    sender: Sender
    clock: Clock

    def routes(self) -> list[Route]:
        read, manage = Action.READ_ALERTS, Action.MANAGE_ALERTS
        return [
            Route("GET", ALL, self.every, requires=read),
            Route("POST", ALL, self.create, requires=manage),
            Route("GET", ONE, self.get, requires=read),
            Route("PUT", ONE, self.edit, requires=manage),
            Route("DELETE", ONE, self.delete, requires=manage),
            Route("POST", f"{ONE}/test", self.test, requires=manage),
            Route("GET", POLICY, self.policy, requires=Action.MANAGE_TARGET_POLICY),
            Route("PUT", POLICY, self.set_policy, requires=Action.MANAGE_TARGET_POLICY),
        ]

    async def every(self, request: web.Request) -> web.Response:
        listing = await self.directory.read()
        return json_response([_listed(listing, target) for target in listing.targets.values()])

    async def create(self, request: web.Request) -> web.Response:
        target = await self.directory.create(await read_json(request, Target))
        return json_response(target.masked())

    async def get(self, request: web.Request) -> web.Response:
        listing = await self.directory.read()
        return json_response(_listed(listing, listing.target(request.match_info["id"])))

    async def edit(self, request: web.Request) -> web.Response:
        given = await read_json(request, Target)
        target = await self.directory.edit(request[CALLER], request.match_info["id"], given)
        return json_response(target.masked())

    async def delete(self, request: web.Request) -> web.Response:
        return json_response((await self.directory.delete(request.match_info["id"])).masked())

    async def test(self, request: web.Request) -> web.Response:
        listing, key = await self.directory.read(), str(ULID())
        target = listing.target(request.match_info["id"])
        detail = f"{request[CALLER].name} is testing the target {target.name}."
        notice = Notice("test", self.clock(), key, "Skidway test", "low", detail=detail)
        problem = await self.sender.send(target, listing.policy, notice, key)
        return json_response(Trial(problem is None, problem.message if problem else None))

    async def policy(self, request: web.Request) -> web.Response:
        return json_response((await self.directory.read()).policy)

    async def set_policy(self, request: web.Request) -> web.Response:
        policy = await read_json(request, Policy)
        await self.directory.set_policy(policy)
        return json_response(policy)


def _listed(listing: Listing, target: Target) -> ListedTarget:
    objection = listing.objection_to(target)
    return ListedTarget(target.masked(), objection is None, objection)

"""A server on which root may pose as anybody, by a header: `python posing.py local-store`."""

import json
from dataclasses import replace

from common.auth import Action, Caller
from common.web.routes import CALLER
from skidway import server
from skidway.cli import main


def made_up(name, streams=()):
    return Caller(name, dict.fromkeys((Action.QUERY, Action.USE_SAVED), frozenset(streams)), name)


def _posing(handler):
    async def handle(request):
        if "X-Pose-As" in request.headers:
            request[CALLER] = made_up(*json.loads(request.headers["X-Pose-As"]))
        return await handler(request)

    return handle


if __name__ == "__main__":
    start_querier = server.start_querier

    async def start_posing(*arguments):
        routes = await start_querier(*arguments)
        return [replace(route, handler=_posing(route.handler)) for route in routes]

    server.start_querier = start_posing
    main()

"""GET /api/prism/v1/home, from which pb lists streams."""

import asyncio
from dataclasses import dataclass

from aiohttp import web

from common.auth import Action
from common.web.routes import CALLER, Route, json_response
from querier.alerts.service import Alerts
from querier.catalog.reader import Catalog


@dataclass(frozen=True, slots=True)
class HomeApi:
    catalog: Catalog
    alerts: Alerts

    def routes(self) -> list[Route]:
        return [Route("GET", "/api/prism/v1/home", self.home, requires=Action.LIST_STREAMS)]

    async def home(self, request: web.Request) -> web.Response:
        caller = request[CALLER]
        heads, rules = await asyncio.gather(
            asyncio.to_thread(self.catalog.listing), self.alerts.visible(caller)
        )
        datasets = [
            {
                "title": name,
                "datasetType": head.config.telemetry_type if head else "logs",
                "datasetFormat": "json",
                "ingestion": bool(head and (head.days or head.epochs)),
            }
            for name, head in heads.items()
            if caller.may(Action.LIST_STREAMS, name)
        ]
        triggered = sum(bool(rule.state.firing) for rule in rules)
        return json_response({"datasets": datasets, "triggeredAlertsCount": triggered})

"""A server with several users, who may each read some streams."""

import json
from pathlib import Path

from tests.support.api import Api, ok
from tests.support.deployments import Standalone

ENDLESS = "SELECT sum(a.value % (b.value + 1)) FROM range(1000000) a, range(100000000) b"


class TeamServer(Standalone):
    def __init__(self, folder, **settings):
        super().__init__(folder, **settings)
        self.command[1] = Path(__file__).with_name("posing.py")

    def user(self, name, *streams):
        api = Api(self.url)
        api.http.headers["X-Pose-As"] = json.dumps([name, streams])
        return api


def put_view(api, name, sql):
    return api.http.put(f"/views/{name}", json={"query": sql})


def view(api, name, sql):
    ok(put_view(api, name, sql))
    return name

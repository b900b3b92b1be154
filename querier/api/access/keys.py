"""/api/prism/v1/apikeys. A key is shown once, as it is made."""

import uuid
from dataclasses import dataclass
from functools import partial

from aiohttp import web
from ulid import ULID

from common.access.directory import Account, digest
from common.access.replica import Replica
from common.clock import Clock
from common.errors import Kind, ServiceError, excerpt
from common.web.bodies import read_json
from common.web.routes import CALLER, Route, json_response
from querier.access import edits, shapes
from querier.api.access.replies import NO_STORE, admin_route

ALL = "/api/prism/v1/apikeys"


@dataclass(frozen=True, slots=True)
class KeysApi:
    replica: Replica
    clock: Clock

    def routes(self) -> list[Route]:
        return [
            admin_route("GET", ALL, self.list_all),
            admin_route("POST", ALL, self.create),
            admin_route("POST", f"{ALL}/validate", self.validate),
            admin_route("GET", ALL + "/{key}", self.describe),
            admin_route("DELETE", ALL + "/{key}", self.delete),
        ]

    async def list_all(self, request: web.Request) -> web.Response:
        accounts = self.replica.roster.directory.accounts.values()
        return json_response([shapes.key_shape(a) for a in accounts if a.method == "apikey"])

    async def create(self, request: web.Request) -> web.Response:
        asked, key = await read_json(request, shapes.NewKey), str(uuid.uuid4())
        name = asked.key_name.strip()
        if not name or not name.isprintable():
            raise ServiceError(Kind.INVALID, "keyName must be printable text, and not blank")
        account = Account(
            str(ULID()),
            shapes.KEY_PREFIX + name,
            "apikey",
            digest(key),
            tuple(sorted(set(asked.roles))),
            ending=key[-4:],
            created_by=request[CALLER].name,
            created=self.clock(),
        )
        taken = ServiceError(Kind.CONFLICT, f"keyName {name!r} is in use")
        await self.replica.change(partial(edits.add_account, account, taken))
        response = json_response(shapes.key_shape(account, key))
        response.headers.update(NO_STORE)
        return response

    async def validate(self, request: web.Request) -> web.Response:
        given = await read_json(request, shapes.KeyToCheck)
        return json_response({"valid": self.replica.roster.with_key(given.api_key) is not None})

    async def describe(self, request: web.Request) -> web.Response:
        return json_response(shapes.key_shape(await self._key(request)))

    async def delete(self, request: web.Request) -> web.Response:
        account = await self._key(request)
        await self.replica.change(partial(edits.delete_account, account.name, account.id))
        name = shapes.key_shape(account).key_name
        return json_response({"keyId": account.id, "keyName": name, "message": "key deleted"})

    async def _key(self, request: web.Request) -> Account:
        await self.replica.refresh()  # It may have been made through another node just now.
        key_id = request.match_info["key"]
        account = self.replica.roster.with_id(key_id)
        if account is None or account.method != "apikey":
            raise ServiceError(Kind.NOT_FOUND, f"no key has the id {excerpt(key_id)}")
        return account

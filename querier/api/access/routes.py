"""Every route that manages access or signs a browser in."""

from common.clock import Clock
from common.web.guard import Guard
from common.web.routes import Route
from querier.api.access.keys import KeysApi
from querier.api.access.oidc import OidcApi
from querier.api.access.roles import RolesApi
from querier.api.access.session import SessionApi
from querier.api.access.users import UsersApi


def access_routes(guard: Guard, clock: Clock) -> list[Route]:
    replica, session = guard.gate.replica, SessionApi(guard)
    return [
        *UsersApi(replica, clock).routes(),
        *RolesApi(replica).routes(),
        *KeysApi(replica, clock).routes(),
        *session.routes(),
        *OidcApi(guard, session).routes(),
    ]

"""Make one request to a target, within the policy.

The policy judges each address as its socket is made, after the look-up, so a name cannot lead
elsewhere between the check and the connection. Redirects are not followed, and no proxy is used.
Neither the URL nor the reply's body is ever quoted: either may hold a secret.
"""

import socket
import ssl
from base64 import b64encode
from dataclasses import dataclass
from ipaddress import ip_address

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from common.clock import SECOND, Clock
from querier.alerts.notices.messages import body_for
from querier.alerts.notices.policy import Policy
from querier.alerts.notices.targets import Target
from querier.alerts.rules.state import Notice

TIMEOUT_S = 10
BAD_MESSAGE = (400, 413, 422)  # No retry would do better. Any other fault can be mended.


@dataclass(frozen=True, slots=True)
class Problem:
    message: str
    is_final: bool = False
    retry_after: int = 0


@dataclass(frozen=True, slots=True)
class Sender:
    trust: ssl.SSLContext
    clock: Clock

    async def send(
        self, target: Target, policy: Policy, notice: Notice, key: str
    ) -> Problem | None:
        if objection := policy.objection_to_target(target.host, target.skip_tls_check):
            return Problem(objection)
        objections: list[str] = []

        def open_socket(found: aiohttp.AddrInfoType) -> socket.socket:
            family, kind, protocol, _, address = found
            if objection := policy.objection_to_address(target.host, ip_address(address[0])):
                objections.append(objection)
                raise PermissionError(objection)
            return socket.socket(family, kind, protocol)

        trust = False if target.skip_tls_check else self.trust
        connector = aiohttp.TCPConnector(ssl=trust, socket_factory=open_socket)
        media_type, body = body_for(target, notice, self.clock())
        timeout = aiohttp.ClientTimeout(TIMEOUT_S, ceil_threshold=TIMEOUT_S + 1)
        try:
            async with (
                aiohttp.ClientSession(connector=connector, timeout=timeout) as session,
                session.post(
                    _url(target),
                    data=body,
                    headers=_headers(target, media_type, key),
                    allow_redirects=False,
                ) as reply,
            ):
                return _problem_with(reply)
        except TimeoutError:
            return Problem(f"no answer in {TIMEOUT_S} s")
        except aiohttp.ClientConnectorError as error:
            return Problem(objections[0] if objections else f"cannot connect: {error.os_error}")
        except (aiohttp.ClientError, ValueError) as error:
            return Problem(f"the request failed ({type(error).__name__})")


def _url(target: Target) -> URL:
    url = URL(target.endpoint)
    is_bare = target.type == "alertManager" and url.path == "/"
    return url.with_path("/api/v2/alerts", keep_query=True) if is_bare else url


def _headers(target: Target, media_type: str, key: str) -> CIMultiDict[str]:
    headers = CIMultiDict({"Content-Type": media_type, "User-Agent": "Skidway"})
    headers.update(target.headers | {"Idempotency-Key": key})
    if target.username:
        credentials = b64encode(f"{target.username}:{target.password}".encode()).decode()
        headers["Authorization"] = f"Basic {credentials}"
    return headers


def _problem_with(reply: aiohttp.ClientResponse) -> Problem | None:
    if 200 <= reply.status < 300:
        return None
    note = ", and redirects are not followed" if 300 <= reply.status < 400 else ""
    wait = reply.headers.get("Retry-After", "")
    wait_s = int(wait) if wait.isdecimal() and len(wait) < 10 else 0
    return Problem(
        f"it answered {reply.status}{note}", reply.status in BAD_MESSAGE, wait_s * SECOND
    )

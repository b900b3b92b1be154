"""Where notices go.

A target's secrets are its URL past the host, its headers' values and its password. None is ever
shown. An edit keeps one by sending its mask back, but only while it would still go where it went.
"""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace
from yarl import URL

from common.errors import Kind, ServiceError, excerpt
from querier.alerts.rules.definition import Name

MASK = "********"

Secret = Annotated[str, Meta(max_length=4096)]

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]{1,100}", re.ASCII)
_OWN_HEADERS = {"host", "content-length", "transfer-encoding", "connection", "idempotency-key"}


class Target(Struct, frozen=True, rename="camel", kw_only=True):
    id: str = ""
    name: Name
    type: Literal["webhook", "slack", "alertManager"]
    endpoint: Secret
    headers: Annotated[dict[str, Secret], Meta(max_length=20)] = field(default_factory=dict)
    skip_tls_check: bool = False
    username: Name | None = None
    password: Secret | None = None
    format: Literal["text", "json"] = "text"  # Of a webhook's body.

    @property
    def host(self) -> str:
        return URL(self.endpoint).raw_host or ""

    def masked(self) -> "Target":
        return replace(
            self,
            endpoint=f"{URL(self.endpoint).origin()}/{MASK}",
            headers=dict.fromkeys(self.headers, MASK),
            password=self.password and MASK,
        )

    def in_place_of(self, old: "Target") -> "Target":
        """This target, with the old one's secrets where it has their masks."""
        if (self.name, self.type) != (old.name, old.type):
            raise _invalid("a target's name and type cannot change")
        endpoint = old.endpoint if self.endpoint == old.masked().endpoint else self.endpoint
        if self.skip_tls_check > old.skip_tls_check or endpoint != old.endpoint:
            return replace(self, id=old.id)
        headers = {
            name: old.headers.get(name, MASK) if value == MASK else value
            for name, value in self.headers.items()
        }
        password = old.password if self.password == MASK else self.password
        return replace(self, id=old.id, endpoint=endpoint, headers=headers, password=password)

    def check(self) -> None:
        secrets = {"endpoint": self.endpoint, "password": self.password or ""}
        for name, value in (secrets | {f"headers.{n}": v for n, v in self.headers.items()}).items():
            if MASK in value:
                raise _invalid(
                    f"{excerpt(name)} is masked; a new endpoint, or skipping the TLS check, "
                    "needs every secret in full"
                )
            if not value.isprintable():
                raise _invalid(f"{excerpt(name)} has a control character")
        self._check_endpoint()
        for name in self.headers:
            if not _HEADER_NAME.fullmatch(name) or name.lower() in _OWN_HEADERS:
                raise _invalid(f"headers: {excerpt(name)} is not a header that a target can set")
        if (self.username is None) != (self.password is None):
            raise _invalid("username and password go together")
        if ":" in (self.username or ""):
            raise _invalid("username cannot have a colon")
        if self.format != "text" and self.type != "webhook":
            raise _invalid("format is for webhooks only")

    def _check_endpoint(self) -> None:
        try:
            url = URL(self.endpoint)
            is_whole = url.scheme in ("http", "https") and all([url.port, self.host.encode("idna")])
        except ValueError:
            is_whole = False
        if not is_whole or " " in self.endpoint:
            raise _invalid("endpoint must be an http or https URL")
        if url.user or url.password:
            raise _invalid("endpoint cannot hold credentials; give username and password")


def _invalid(message: str) -> ServiceError:
    return ServiceError(Kind.INVALID, message)

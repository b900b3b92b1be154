"""Where targets may be. By default, that is at public addresses only."""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Annotated

from msgspec import Meta, Struct

from common.errors import Kind, ServiceError, excerpt

Address = IPv4Address | IPv6Address
Items = Annotated[tuple[Annotated[str, Meta(max_length=253)], ...], Meta(max_length=1000)]

# Where clouds hand out credentials. Only `allowedCidrs` opens these.
_METADATA = (
    *("169.254.0.0/16", "fe80::/10", "fd00:ec2::/32", "fd20:ce::254"),
    *("100.100.100.200", "168.63.129.16", "192.0.0.192"),
)
_NAT64 = ip_network("64:ff9b::/96")
_DOMAIN = re.compile(r"(\*?\.)?[\w-]+(\.[\w-]+)*\.?", re.ASCII)
_WAY_OUT = "an admin can allow it with PUT /api/v1/alert-target-policy"


class Policy(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    allow_private: bool = False
    allow_invalid_tls: bool = False
    allowed_domains: Items = ()
    allowed_cidrs: Items = ()
    denied_domains: Items = ()
    denied_cidrs: Items = ()

    def check(self) -> None:
        for side, domains, cidrs in [
            ("allowed", self.allowed_domains, self.allowed_cidrs),
            ("denied", self.denied_domains, self.denied_cidrs),
        ]:
            if wrong := [domain for domain in domains if not _DOMAIN.fullmatch(domain)]:
                problem = f"{excerpt(wrong[0])} is not a domain name in ASCII"
                raise ServiceError(Kind.INVALID, f"{side}Domains: {problem}")
            for cidr in cidrs:
                try:
                    ip_network(cidr)
                except ValueError as error:
                    raise ServiceError(Kind.INVALID, f"{side}Cidrs: {error}") from error

    def objection_to_target(self, host: str, skips_tls_check: bool) -> str | None:
        if skips_tls_check and not self.allow_invalid_tls:
            return f"skipTlsCheck needs allowInvalidTls; {_WAY_OUT}"
        if _is_under(host, self.denied_domains):
            return f"{host} is among the policy's deniedDomains"
        return None

    def objection_to_address(self, host: str, given: Address) -> str | None:
        """To connecting to this address, which is the host's."""
        address = _unwrapped(given)
        if address.is_unspecified or address.is_multicast:
            return f"{host} is not the address of one machine"
        if _is_in(address, self.denied_cidrs) or _is_in(given, self.denied_cidrs):
            return f"{host} is in the policy's deniedCidrs"
        is_metadata = _is_in(address, _METADATA)
        if _is_public(address) and not is_metadata:
            return None
        is_open = not self.allowed_cidrs and not self.allowed_domains
        is_allowed = _is_in(address, self.allowed_cidrs) or (
            not is_metadata and (is_open or _is_under(host, self.allowed_domains))
        )
        if self.allow_private and is_allowed:
            return None
        return f"{host} has a private address; {_WAY_OUT}"

    def evident_objection(self, host: str, skips_tls_check: bool) -> str | None:
        """One that takes no look-up. A name's addresses are judged as each is connected to."""
        objection = self.objection_to_target(host, skips_tls_check)
        try:
            address = ip_address("127.0.0.1" if host == "localhost" else host)
        except ValueError:
            return objection
        return objection or self.objection_to_address(host, address)


def _unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 address leads to, if it does."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: Address) -> bool:
    is_site_local = isinstance(address, IPv6Address) and address.is_site_local
    return address.is_global and not address.is_reserved and not is_site_local


def _is_in(address: Address, cidrs: tuple[str, ...]) -> bool:
    return any(address in ip_network(cidr) for cidr in cidrs)


def _is_under(host: str, domains: tuple[str, ...]) -> bool:
    return f".{host.rstrip('.')}".endswith(tuple(f".{d.strip('*.').lower()}" for d in domains))

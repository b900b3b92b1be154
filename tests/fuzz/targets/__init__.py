"""One target for each parser of our own."""

from tests.fuzz.targets import events, protocols, requests, shipping, sql, stored

TARGETS = {
    name: target
    for module in (events, protocols, requests, sql, shipping, stored)
    for name, target in module.TARGETS.items()
}

"""What GET /api/v1/about says of this node."""

import json
from importlib.metadata import distribution

from common.cluster.membership import Node
from common.settings import Settings
from common.store.base import ObjectStore
from common.store.deployment import Deployment

MODES = {"all": "Standalone", "ingest": "Distributed (Ingest)", "query": "Distributed (Query)"}


def describe(
    settings: Settings, node: Node, store: ObjectStore, deployment: Deployment, has_oidc: bool
) -> dict[str, object]:
    package = distribution("skidway")
    # An installer records the commit when it installs from a git URL (PEP 610).
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    return {
        "version": f"v{package.version}",
        "commit": origin.get("vcs_info", {}).get("commit_id", "unknown")[:7],
        "deploymentId": deployment.id,
        "nodeId": node.id,
        "mode": MODES[settings.mode],
        "staging": node.staging,
        "store": {"type": store.kind, "path": store.location},
        "license": "Apache-2.0",
        "cache": "Disabled",
        "hotTier": "Enabled"
        if settings.mode != "ingest" and settings.hot_tier_size
        else "Disabled",
        "updateAvailable": False,
        "llmActive": False,
        "oidcActive": has_oidc,
        "analytics": {},
    }

"""Have kopf call on each tenant: when it changes, and from time to time."""

from typing import Any

import kopf
from kubernetes import client, config
from kubernetes.dynamic import DynamicClient

from common.errors import StartupError
from skidway.operator.tenants import GROUP, KIND, Tenants

STATUS_EVERY_S = 5
REPAIR_EVERY_S = 120


def run(liveness_url: str | None) -> None:
    try:
        config.load_config()
    except config.ConfigException as error:
        raise StartupError(f"cannot find a Kubernetes cluster: {error}") from error
    tenants = Tenants(DynamicClient(client.ApiClient()))
    registry, settings = kopf.OperatorRegistry(), kopf.OperatorSettings()
    settings.scanning.disabled = True  # It would need the right to watch namespaces and CRDs.
    settings.posting.enabled = False
    watched: dict[str, Any] = {"group": GROUP, "kind": KIND, "registry": registry}

    @kopf.on.event(**watched)
    @kopf.timer(interval=STATUS_EVERY_S, backoff=STATUS_EVERY_S, **watched)
    def look(name: Any, namespace: Any, **_: Any) -> None:
        tenants.reconcile(namespace, name, is_thorough=False)

    @kopf.timer(interval=REPAIR_EVERY_S, **watched)
    def repair(name: Any, namespace: Any, **_: Any) -> None:
        tenants.reconcile(namespace, name, is_thorough=True)

    kopf.on.login(registry=registry)(kopf.login_via_client)
    kopf.configure(quiet=True)
    kopf.run(
        registry=registry,
        settings=settings,
        clusterwide=True,
        standalone=True,
        liveness_endpoint=liveness_url,
    )

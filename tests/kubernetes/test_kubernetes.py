"""The manifests and the operator, under real controllers, with each pod as a real process."""

import base64
import itertools
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import httpx
import pytest
import yaml
from kubernetes.config import new_client_from_config
from kubernetes.dynamic import DynamicClient

from deploy import servers
from deploy.processes import free_port
from skidway.operator.tenants import Tenants
from tests.support.api import Api, eventually, ok, refused
from tests.support.control_plane import ControlPlane
from tests.support.deployments import running
from tests.support.kubelet import Kubelet
from tests.support.manual import page

MANIFESTS = Path(__file__).parents[2] / "deploy" / "kubernetes"
DEV = ("--namespace", "skidway-dev")
PATIENCE_S = 150

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with running(ControlPlane(tmp_path_factory.mktemp("kubernetes"))) as plane:
        yield plane


@pytest.fixture
def kubelet(plane):
    kubelet = Kubelet(plane)
    kubelet.start()
    yield kubelet
    kubelet.stop()
    everywhere = ("--all", "--all-namespaces", "--wait=false")
    plane.kubectl("delete", "deployments,replicasets,statefulsets,services", *everywhere)
    plane.attempt("delete", "pods", "--force", *everywhere)


def until(check):
    def paced():
        time.sleep(0.5)
        return check()

    return eventually(paced, PATIENCE_S)


def ready(kubelet, prefix):
    pods = list(kubelet.pods.values())
    return [p for p in pods if p.name.startswith(prefix) and p.is_ready and not p.deleted_at]


@contextmanager
def steady_ingest(url, auth):
    """Yields the numbers that were acknowledged. A request is retried only if it got no reply."""
    api, acknowledged, is_over = Api(url, auth), [], Event()

    def send():
        for n in itertools.takewhile(lambda _: not is_over.wait(0.05), itertools.count()):
            headers = {"Idempotency-Key": str(n), "Connection": "close"}
            ok(api.post("app", {"n": n}, headers))
            acknowledged.append(n)

    with ThreadPoolExecutor(1) as thread:
        sender = thread.submit(send)
        try:
            yield acknowledged
        finally:
            is_over.set()
        sender.result()


def test_restarts_and_scaling_down_fail_no_request_and_strand_no_row(plane, kubelet):
    def scale(count):
        bounds = f'{{"spec": {{"minReplicas": {count}, "maxReplicas": {count}}}}}'
        plane.kubectl("patch", "hpa", "skidway-ingestor", "--patch", bounds, *DEV)

    plane.kubectl("apply", "--kustomize", MANIFESTS / "dev")
    until(lambda: len(ready(kubelet, "skidway-ingestor")) == 2 and ready(kubelet, "skidway-query"))
    auth = ("admin", "development")
    query = Api(kubelet.url("skidway-dev", "skidway-query"), auth)
    with steady_ingest(kubelet.url("skidway-dev", "skidway-ingestor"), auth) as acknowledged:
        plane.kubectl("rollout", "restart", "statefulset/skidway-ingestor", *DEV)
        while len(kubelet.exits) < 2 or len(ready(kubelet, "skidway-ingestor")) < 2:
            time.sleep(0.5)
            if before := set(acknowledged):
                assert before <= set(query.column("SELECT n FROM app"))

        # The pod that has to go holds rows, and the bucket is away for longer than a stop may take.
        leaving, [minio] = kubelet.pod("skidway-ingestor-1"), ready(kubelet, "skidway-minio")
        staging = plane.folder / "staging-skidway-ingestor-1"
        until(lambda: list(staging.rglob("*.wal")))
        minio.process.send_signal(signal.SIGSTOP)
        scale(1)
        until(lambda: leaving.deleted_at and time.monotonic() > leaving.deleted_at + 30)
        assert leaving.process.poll() is None
        minio.process.send_signal(signal.SIGCONT)
        until(lambda: len(kubelet.exits) == 3)

    assert kubelet.exits == [(f"skidway-ingestor-{n}", 0) for n in (1, 0, 1)]
    assert not list(staging.rglob("*.wal"))
    assert query.column("SELECT n FROM app ORDER BY n") == acknowledged
    assert [node["reachable"] for node in query.get("/cluster/info")] == [True, True]


@pytest.mark.parametrize("name", ["diskless", "pod-logs"])
def test_the_api_server_accepts_the_other_manifests(plane, name):
    namespace = f"skidway-{name}"
    plane.kubectl("create", "namespace", namespace, "--save-config")
    if name == "diskless":
        plane.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/warn=restricted")
    options = ("--dry-run=server", "--validate=strict", "--output=yaml", "--namespace", namespace)
    applied = plane.kubectl("apply", "--kustomize", MANIFESTS / name, *options)
    assert "readOnlyRootFilesystem: true" in applied
    assert "volumeClaimTemplates" not in applied


class Tenant:
    """The manual's example, on a bucket of the test's."""

    def __init__(self, plane, kubelet, name, bucket, **spec):
        self.plane, self.kubelet, self.name = plane, kubelet, name
        [example] = re.findall(r"```yaml\n(apiVersion: skidway.*?)```", page("kubernetes"), re.S)
        self.body = yaml.safe_load(example)
        self.body["metadata"] = {"name": name, "namespace": "default"}
        store = {"url": bucket["P_S3_URL"], "bucket": bucket["P_S3_BUCKET"]}
        self.body["spec"]["store"] |= store
        self.body["spec"] |= {"ingestors": {"replicas": 1}, "settings": {}} | spec
        keys = [f"--from-literal={key}={bucket[key]}" for key in bucket if key.endswith("_KEY")]
        plane.kubectl("create", "secret", "generic", f"{name}-store", *keys)

    def apply(self):
        return self.plane.attempt("apply", "--filename", "-", text=yaml.safe_dump(self.body))

    def status(self):
        found = self.plane.get("skidwaytenant", self.name)
        status = found.get("status", {})
        is_stale = status.get("observedGeneration", 0) not in (0, found["metadata"]["generation"])
        return {} if is_stale else status

    def await_status(self, **wanted):
        until(lambda: wanted.items() <= self.status().items())

    def auth(self):
        secret = self.plane.get("secret", f"{self.name}-credentials")["data"]
        return "admin", base64.b64decode(secret["P_PASSWORD"]).decode()

    def api(self, part, auth=None):
        return Api(self.kubelet.url("default", f"{self.name}-{part}"), auth or self.auth())


def test_a_refused_tenant_starts_nothing_on_a_bucket_that_it_does_not_hold(plane, tmp_path):
    plane.kubectl("apply", "--filename", MANIFESTS / "operator/tenants.yaml")
    plane.kubectl("wait", "--for=condition=Established", "crd/skidwaytenants.skidway.internal")
    bucket = {"P_S3_URL": "http://127.0.0.1:1", "P_S3_BUCKET": "logs"}
    more_than_its_limit = {"resources": {"requests": {"cpu": 2}, "limits": {"cpu": 1}}}
    tenant = Tenant(plane, None, "faulty", bucket, queriers=more_than_its_limit)
    tenant.apply()
    client = DynamicClient(new_client_from_config(str(plane.kubeconfig)), tmp_path / "kinds")
    Tenants(client).reconcile("default", "faulty", is_thorough=False)
    assert tenant.status()["phase"] == "Refused"
    assert "cpu limit" in tenant.status()["message"]
    assert "faulty" not in plane.kubectl("get", "statefulsets,deployments,services")
    plane.kubectl("delete", "skidwaytenant", "faulty")


def test_the_life_of_isolated_tenants(plane, kubelet, tmp_path):
    plane.kubectl("apply", "--kustomize", MANIFESTS / "operator")
    plane.kubectl("wait", "--for=condition=Established", "crd/skidwaytenants.skidway.internal")
    with running(servers.minio(free_port(), tmp_path)) as minio:
        buckets = [servers.create_bucket(minio.url, name) for name in ("red", "blue", "green")]
        red = Tenant(plane, kubelet, "red", buckets[0])
        blue = Tenant(plane, kubelet, "blue", buckets[1], staging={"diskless": True})
        for tenant in red, blue:
            assert tenant.apply().returncode == 0
        for tenant in red, blue:
            tenant.await_status(phase="Ready", ingestors=1, queriers=1)
            tenant.api("ingestor").ingest("app", {"tenant": tenant.name})
        refused(blue.api("query", red.auth()).http.get("/logstream"), 401)

        # A diskless ingestor is killed with what it acknowledged, and nothing is lost.
        kubelet.pod("blue-ingestor-0").process.kill()
        assert blue.api("query").column("SELECT tenant FROM app") == ["blue"]
        plane.kubectl("delete", "skidwaytenant", "blue")

        sharer = Tenant(plane, kubelet, "sharer", buckets[0])
        sharer.apply()
        sharer.await_status(phase="Refused", message="another tenant uses this bucket")
        plane.kubectl("delete", "skidwaytenant", "sharer")
        plane.kubectl("create", "service", "clusterip", "clash-redis", "--tcp=6379")
        clash = Tenant(plane, kubelet, "clash", buckets[2])
        clash.apply()
        clash.await_status(message="Service clash-redis exists, and is not this tenant's")

        red.body["spec"]["store"]["bucket"] = "green"
        assert "the store cannot change" in red.apply().stderr
        red.body["spec"]["store"]["bucket"] = "red"
        red.body["spec"]["settings"] = {"P_MAX_EVENT_PAYLOAD_SIZE": "100"}
        red.apply()
        plane.kubectl("scale", "skidwaytenant", "red", "--replicas=2")
        red.await_status(phase="Ready", ingestors=2)
        refused(red.api("ingestor").post("app", {"tenant": "x" * 100}), 413)
        red.api("ingestor").ingest("app", {"tenant": "red"})

        auth = red.auth()
        plane.kubectl("delete", "skidwaytenant", "red", "clash")
        until(lambda: not plane.get("pods,statefulsets,networkpolicies")["items"])
        assert len(plane.get("pvc")["items"]) == 2
        with pytest.raises(httpx.TransportError):
            red.api("query").get("/about")
        red.apply()
        red.await_status(phase="Ready")
        assert red.api("query", auth).column("SELECT tenant FROM app") == ["red", "red"]
        plane.kubectl("delete", "skidwaytenant", "red")
        until(lambda: not plane.get("pods")["items"])

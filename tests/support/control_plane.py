"""A real Kubernetes control plane on loopback: etcd, the API server and its controllers."""

import json
import subprocess

import trustme
import yaml

from deploy.processes import Process, free_port
from deploy.programs import program
from tests.support.api import eventually

CONTROLLERS = (
    "deployment,replicaset,statefulset,garbagecollector,serviceaccount,horizontalpodautoscaling"
)


class ControlPlane:
    def __init__(self, folder):
        self.folder = folder
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        pem = folder / "server.pem"
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
        (folder / "tokens.csv").write_text("admin-token,admin,admin,system:masters\n")
        store_port, peer_port, self.port = free_port(), free_port(), free_port()
        store, peer = f"http://127.0.0.1:{store_port}", f"http://127.0.0.1:{peer_port}"
        self.kubeconfig = self.kubeconfig_for("admin", "admin-token")
        server = program("kube-apiserver")
        etcd = {
            "listen-client-urls": store,
            "advertise-client-urls": store,
            "listen-peer-urls": peer,
            "initial-advertise-peer-urls": peer,
            "initial-cluster": f"default={peer}",
        }
        api = {
            "etcd-servers": store,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "secure-port": self.port,
            "tls-cert-file": pem,
            "tls-private-key-file": pem,
            "token-auth-file": "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-issuer": "https://127.0.0.1",
            "service-account-key-file": pem,
            "service-account-signing-key-file": pem,
            "service-cluster-ip-range": "10.96.0.0/24",  # Only ever written down.
        }
        controllers = {
            "kubeconfig": self.kubeconfig,
            "controllers": CONTROLLERS,
            "bind-address": "127.0.0.1",
            "secure-port": free_port(),
            "leader-elect": "false",
            "horizontal-pod-autoscaler-sync-period": "1s",
        }
        manager = server.with_name("kube-controller-manager")
        self.processes = [
            Process("controllers", _line(manager, controllers), controllers["secure-port"], folder),
            Process("api", _line(server, api), self.port, folder),
            Process("etcd", _line(program("etcd"), etcd), store_port, folder),
        ]

    def start(self):
        controllers, api, etcd = self.processes
        etcd.start()
        api.start()
        eventually(lambda: self.attempt("get", "--raw", "/readyz").returncode == 0, 120)
        controllers.start()

    def kubeconfig_for(self, name, token):
        cluster = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": "ca.pem"}
        content = {
            "current-context": name,
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        }
        path = self.folder / f"{name}.kubeconfig"
        path.write_text(yaml.safe_dump(content))
        return path

    def attempt(self, *arguments, text=None):
        own = ["--kubeconfig", self.kubeconfig, "--cache-dir", self.folder / "cache"]
        command = [program("kubectl"), *own, *arguments]
        return subprocess.run(command, input=text, capture_output=True, text=True, check=False)

    def kubectl(self, *arguments, text=None):
        done = self.attempt(*arguments, text=text)
        assert done.returncode == 0, done.stderr
        assert "Warning" not in done.stderr, done.stderr  # Pod Security only warns about templates.
        return done.stdout

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "--output", "json"))


def _line(path, options):
    return [path, *(f"--{name}={value}" for name, value in options.items())]

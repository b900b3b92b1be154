"""Stands in for a node that has no container engine.

It runs each pod's own command, environment, probe and preStop hook as plain processes. A pod or a
Service gets a loopback address, which takes the place of 0.0.0.0 or of its name, and a folder takes
the place of each mount. As in a real cluster, a Service goes on choosing a pod for a moment after
its deletion has begun.
"""

import base64
import itertools
import os
import random
import re
import select
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
from kubernetes import client, config

from deploy.programs import program

SERVICE_LAG_S = 2
TICK_S = 0.25


class Kubelet:
    def __init__(self, control_plane):
        self.control_plane = control_plane
        self.api = client.CoreV1Api(config.new_client_from_config(str(control_plane.kubeconfig)))
        self.pods = {}  # By uid.
        self.exits = []  # The name and the exit status of each pod that was deleted.
        self.is_stopping = False
        self._services = {}
        self._addresses = (f"127.{random.randint(2, 254)}.{n}.1" for n in itertools.count())
        self._threads = ThreadPoolExecutor(500)
        self._jobs = []

    def start(self):
        self.spawn(self._watch)

    def stop(self):
        self.is_stopping = True
        self._threads.shutdown()
        for job in self._jobs:
            job.result()

    def spawn(self, job, *arguments):
        self._jobs.append(self._threads.submit(job, *arguments))

    def url(self, namespace, service):
        return f"http://{self.services(namespace)[service]}:8000"

    def services(self, namespace):
        return {
            name: at for (space, name), at in list(self._services.items()) if space == namespace
        }

    def pod(self, name):
        return [pod for pod in list(self.pods.values()) if pod.name == name][-1]

    def _watch(self):
        while not self.is_stopping:
            pods = self.api.list_pod_for_all_namespaces().items
            for service in self.api.list_service_for_all_namespaces().items:
                key = service.metadata.namespace, service.metadata.name
                if service.spec.selector and key not in self._services:
                    address = self._services[key] = next(self._addresses)
                    listener = socket.create_server((address, service.spec.ports[0].port))
                    self.spawn(self._balance, service, listener)
            for found in pods:
                if found.metadata.uid not in self.pods:
                    self.pods[found.metadata.uid] = Pod(self, found, next(self._addresses))
                    self.spawn(self.pods[found.metadata.uid].live)
                pod = self.pods[found.metadata.uid]
                if found.metadata.deletion_timestamp and not pod.deleted_at:
                    pod.deleted_at = time.monotonic()
            time.sleep(TICK_S)

    def _balance(self, service, listener):
        with listener:
            while not self.is_stopping:
                if select.select([listener], [], [], TICK_S)[0]:
                    pods = [pod for pod in list(self.pods.values()) if pod.serves(service)]
                    connection, _ = listener.accept()
                    target = pods and (random.choice(pods).address, service.spec.ports[0].port)
                    threading.Thread(target=_relay, args=(connection, target), daemon=True).start()


def _relay(near, target):
    with near, suppress(OSError):
        if target:
            with socket.create_connection(target) as far:
                while data := (source := select.select([near, far], [], [])[0][0]).recv(2**16):
                    (far if source is near else near).sendall(data)


class Pod:
    def __init__(self, kubelet, found, address):
        self.kubelet, self.found, self.address = kubelet, found, address
        self.name, self.namespace = found.metadata.name, found.metadata.namespace
        [self.container] = found.spec.containers
        self.folder = kubelet.control_plane.folder / f"{self.name}-{found.metadata.uid}"
        self.is_ready, self.deleted_at, self.process = False, None, None

    def serves(self, service):
        is_dropped = self.deleted_at and time.monotonic() > self.deleted_at + SERVICE_LAG_S
        is_chosen = service.spec.selector.items() <= self.found.metadata.labels.items()
        is_near = service.metadata.namespace == self.namespace
        return is_chosen and is_near and self.is_ready and not is_dropped

    def live(self):
        self.folder.mkdir()
        self.env = self._environment()
        target = {"kind": "Node", "name": "loopback"}
        binding = {"metadata": {"name": self.name}, "target": target}
        self.kubelet.api.create_namespaced_binding(self.namespace, binding, _preload_content=False)
        # The Dockerfile's ENTRYPOINT is what a container without a command runs.
        command = [*(self.container.command or ["skidway"]), *(self.container.args or [])]
        try:
            while not self.deleted_at and not self.kubelet.is_stopping:
                if self.process is None or self.process.poll() is not None:
                    self.process = self._run(map(self._expand, command))
                if not self.is_ready and self._probe():
                    self._report_ready()
                time.sleep(2 * TICK_S)
            if self.deleted_at:
                self._end()
        finally:
            self.is_ready = False
            if self.process:
                self.process.kill()
                self.process.wait()

    def _end(self):
        if self.process:
            if lifecycle := self.container.lifecycle:
                self._await(self._run(lifecycle.pre_stop._exec.command))
            self.process.terminate()
            self.kubelet.exits.append((self.name, self._await(self.process)))
        self.kubelet.api.delete_namespaced_pod(self.name, self.namespace, grace_period_seconds=0)

    def _await(self, process):
        deadline = self.deleted_at + self.found.spec.termination_grace_period_seconds
        while process.poll() is None:
            if time.monotonic() > deadline or self.kubelet.is_stopping:
                process.kill()
            time.sleep(0.05)
        return process.returncode

    def _run(self, command):
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(
                list(command), cwd=self.folder, env=self.env, stdout=log, stderr=log
            )

    def _probe(self):
        probe = self.container.readiness_probe or self.container.liveness_probe
        ports = {port.name: port.container_port for port in self.container.ports or []}
        port = (probe.http_get or probe.tcp_socket).port
        with suppress(OSError, httpx.TransportError):
            socket.create_connection((self.address, port := ports.get(port, port))).close()
            url = f"http://{self.address}:{port}{probe.http_get and probe.http_get.path}"
            return not probe.http_get or httpx.get(url, trust_env=False, verify=False).is_success
        return False

    def _report_ready(self):
        self.is_ready = True
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        self.kubelet.api.patch_namespaced_pod_status(self.name, self.namespace, {"status": status})

    def _environment(self):
        folders = [
            Path(sys.executable).parent,
            *(program(p).parent for p in ("minio", "redis-server")),
        ]
        self.env = {
            "PATH": os.pathsep.join(map(str, [*folders, os.environ["PATH"]])),
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        for source in self.container.env_from or []:
            if source.secret_ref:
                self.env |= self._secret(source.secret_ref.name)
            else:
                read = self.kubelet.api.read_namespaced_config_map
                settings = read(source.config_map_ref.name, self.namespace).data
                self.env |= {name: self._localise(value) for name, value in settings.items()}
        for variable in self.container.env or []:
            if not variable.value_from:
                self.env[variable.name] = self._expand(variable.value)
            elif secret := variable.value_from.secret_key_ref:
                self.env[variable.name] = self._secret(secret.name)[secret.key]
            else:
                assert variable.value_from.field_ref.field_path == "status.podIP"
                self.env[variable.name] = self.address
        if any(volume.projected for volume in self.found.spec.volumes or []):  # It has a token.
            plane, account = self.kubelet.control_plane, self.found.spec.service_account_name
            token = plane.kubectl("create", "token", account, "-n", self.namespace).strip()
            self.env["KUBECONFIG"] = str(plane.kubeconfig_for(account, token))
        return self.env

    def _secret(self, name):
        data = self.kubelet.api.read_namespaced_secret(name, self.namespace).data
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def _expand(self, text):
        return re.sub(r"\$\((\w+)\)", lambda found: self.env[found[1]], self._localise(text))

    def _localise(self, text):
        volumes = {volume.name: volume for volume in self.found.spec.volumes or []}
        places = {"0.0.0.0": self.address} | self.kubelet.services(self.namespace)
        for mount in self.container.volume_mounts or []:
            claim = volumes[mount.name].persistent_volume_claim
            folder = self.folder.parent / claim.claim_name if claim else self.folder / mount.name
            folder.mkdir(exist_ok=True)
            places[mount.mount_path] = str(folder)
        return re.sub("|".join(map(re.escape, places)), lambda found: places[found[0]], text)

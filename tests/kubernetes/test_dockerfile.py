"""The Dockerfile's steps, run without a container engine."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.deployments import Standalone, running

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.timeout(900)
def test_its_steps_install_a_server_and_the_operator(tmp_path):
    dockerfile = (CHECKOUT / "Dockerfile").read_text().replace("/opt/", f"{tmp_path}/")
    build, image = (re.findall(r"^([A-Z]+) (.*)", s, re.M) for s in dockerfile.split("\nFROM "))
    source = tmp_path / "source"
    source.mkdir()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for instruction, text in build:
        if instruction == "RUN":
            subprocess.run(
                text, shell=True, check=True, cwd=source, env=os.environ | {"PATH": path}
            )
        elif instruction == "COPY":
            *origins, target = text.split()
            for origin in origins:
                if (CHECKOUT / origin).is_dir():
                    shutil.copytree(CHECKOUT / origin, source / target, symlinks=True)
                else:
                    shutil.copy(CHECKOUT / origin, source / target)
    shutil.rmtree(source)

    image = dict(image)
    server = Standalone(tmp_path, PATH=image["ENV"].removeprefix("PATH=").removesuffix(":$PATH"))
    server.command = json.loads(image["ENTRYPOINT"]) + json.loads(image["CMD"])
    with running(server):
        server.api.ingest("app", {"n": 1})
        assert server.api.count("app") == 1
    manifests = "from skidway.operator.manifests import _load; _load('base/query.yaml', 'a')"
    subprocess.run([tmp_path / "skidway/bin/python", "-c", manifests], check=True, cwd="/")

"""The commands that the console shows, pasted into a shell."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.access import user_with

SDK = """
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
provider.get_tracer("test").start_span("pasted").end()
"""


def paste(console, way, folder, then="", **env):
    console.click(way, ".tab")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env |= {"PATH": path, "HOME": str(folder), "no_proxy": "*"}
    script = f"{console.see('pre')}{then}"
    subprocess.run(["sh", "-ec", script], cwd=folder, env=env, check=True, timeout=120)


def test_the_first_run_needs_no_editing(console_at, start_server, tmp_path):
    server = start_server()
    console = console_at(server.url)
    console.open()
    paste(console, "curl", tmp_path)
    console.see(".grid-row", "hello from curl")

    console.click("Send logs")
    (tmp_path / "app.jsonl").write_text('{"n": 1}\n{"n": 2}\n')
    paste(console, "A file", tmp_path)
    assert server.api.count("app") == 3
    paste(console, "skidway demo", tmp_path, " --rate 0.01")
    assert server.api.count("demo_app") > 0


def test_someone_who_may_only_send(console_at, server, api, stream, tmp_path):
    user = user_with(api, "ingestor", stream)
    console = console_at(server.url, user.name, user.password)
    console.open()
    console.see("p", f"You may send to {stream}.")
    assert console.texts("nav a") == ["Send logs"]
    assert "skidway demo" not in console.texts(".tab")
    (tmp_path / "sdk.py").write_text(SDK)
    paste(console, "OpenTelemetry", tmp_path, "\npython sdk.py", P_PASSWORD=user.password)
    assert api.column(f"SELECT span_name FROM {stream}") == ["pasted"]
    (tmp_path / "app.jsonl").write_text('{"span_start_time_unix_nano": "2026-03-04"}')
    paste(console, "A file", tmp_path, P_PASSWORD=user.password)
    assert api.count(stream) == 2

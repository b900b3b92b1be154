"""The commands that the console shows, pasted into a shell."""

import os
import subprocess
import sys
from pathlib import Path

from deploy.programs import program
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
    """Files are read from the folder, and not from /var/log."""
    console.click(way, ".tab")
    path = f"{Path(sys.executable).parent}:{program('curl').parent}:{os.environ['PATH']}"
    env |= {"PATH": path, "HOME": str(folder), "no_proxy": "*"}
    script = console.see("pre").replace("/var/log/", "") + then
    (folder / "app.log").write_text("a line of text\n")
    subprocess.run(["sh", "-ec", script], cwd=folder, env=env, check=True, timeout=120)


def test_the_first_run_needs_no_editing(console_at, start_server, tmp_path):
    server = start_server()
    console = console_at(server.url)
    console.open()
    paste(console, "skidway ship", tmp_path)
    console.see(".grid-row", "a line of text")

    console.click("Send logs")
    paste(console, "curl", tmp_path)
    (tmp_path / "app.jsonl").write_text('{"n": 1}\n{"n": 2}\n')
    paste(console, "A file", tmp_path)
    assert server.api.count("app") == 3
    paste(console, "skidway demo", tmp_path, " --rate 0.01")
    assert server.api.count("demo_app") > 0


def test_curl_follows_ship_into_the_stream_that_a_link_names(console, api, stream, tmp_path):
    console.open("send", stream=stream)
    paste(console, "skidway ship", tmp_path)
    paste(console, "curl", tmp_path)
    assert sorted(api.column(f"SELECT message FROM {stream}")) == [
        "a line of text",
        "hello from curl",
    ]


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

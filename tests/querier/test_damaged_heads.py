"""A head that cannot be read stops its own stream, and no other."""

import shutil

from tests.support.api import eventually, ok, refused
from tests.support.lifecycle import TIMED, days_ago, numbers, retain, skidway


def test_other_streams_carry_on_and_the_damaged_one_resumes_once_it_is_mended(start_server):
    server = start_server(P_COMPACT_INTERVAL="0.05")
    api, head = server.api, server.data / "broken/.stream/head.json"
    for stream in "broken", "gone":
        api.ingest(stream, {"n": 1})
        api.flush(stream)
    api.ingest("broken", {"n": 2})
    ok(api.http.delete("/logstream/gone"))
    server.kill()
    sound = head.read_bytes()
    head.write_bytes(sound[:-9])
    server.start()

    ok(api.create("other", TIMED))
    api.ingest("other", [{"t": days_ago(n), "n": n} for n in (0, 9)])
    api.flush("other")
    ok(retain(api, "other", duration="3d"))
    eventually(lambda: numbers(api, "other") == [0])
    eventually(lambda: list(server.data.glob("other/.stream/rewrites/*.words")))
    assert api.get("/logstream") == [{"name": "broken"}, {"name": "other"}]
    home = ok(api.http.get(f"{server.url}/api/prism/v1/home")).json()
    assert [dataset["title"] for dataset in home["datasets"]] == ["broken", "other"]
    assert [item["name"] for item in api.get("/trash")] == ["gone"]
    refused(api.http.delete("/cluster/nobody"), 400, "no node")
    for reply in api.query("SELECT n FROM broken"), api.post("broken", {"n": 3}):
        refused(reply, 503, "broken/.stream/head.json is damaged")

    head.write_bytes(sound)
    assert numbers(api, "broken") == [1, 2]
    api.flush("broken")
    assert numbers(api, "broken") == [1, 2]


def test_a_copy_of_a_streams_folder_is_no_stream_and_harms_neither(start_server):
    server = start_server()
    api = server.api
    api.ingest("app", {"n": 1})
    api.flush("app")
    shutil.copytree(server.data / "app", server.data / "app-copy")
    for method, tail in [("POST", "/compact"), ("DELETE", "?purge=true"), ("GET", "/stats")]:
        reply = api.http.request(method, f"/logstream/app-copy{tail}")
        refused(reply, 503, "app-copy/.stream/head.json is the head of 'app'")
    assert "is the head of 'app'" in skidway("check", "--quick", server.data).stdout
    assert (numbers(api, "app"), len(server.files("app-copy"))) == ([1], 1)

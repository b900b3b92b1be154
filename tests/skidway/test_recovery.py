"""Backups and the trash, together with the features whose state they must keep."""

import json
import shutil
import time

import pytest

from common.clock import DAY
from common.store.local import LocalStore
from skidway.backup.archive import Archive
from skidway.backup.crew import new_crew
from skidway.backup.saving import Backup
from skidway.importing.run import run as bring
from tests.support.access import (
    new_key,
    new_role,
    new_user,
    privilege,
    signed_in,
    status,
    with_headers,
)
from tests.support.alerting import LOOPBACK, Rule, add_target, receiving, set_policy
from tests.support.api import Api, eventually, ok, refused
from tests.support.command import records, run
from tests.support.deployments import Standalone, running
from tests.support.lifecycle import erase, erased, holds, numbers, retain, skidway
from tests.support.parseable import Stream, import_parseable
from tests.support.views import view

BUDGET = {"bytesPerSecond": 5_000_000, "stagingBytes": 1_000_000_000}


def succeeds(*arguments):
    done = skidway(*arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def imported(source, store, *, merge=False, checkpoint=lambda _: None):
    bring(str(source), str(store), [], merge, checkpoint)


def parseable(root, name, days=3):
    old = Stream(root, name)
    for n in range(days):
        old.add(f"2024-06-{n + 1:02d}T00:00", {"n": [n], "who": [f"zz-secret{n}"]})
    return old


class Team:
    """A live server with something of every kind, and its backup."""

    def __init__(self, server, receiver):
        api = server.api
        self.server, self.receiver, self.vault = server, receiver, server.folder / "vault"
        for stream in ("app", "gone"):
            api.ingest(stream, {"n": 1})
            api.flush(stream)
        ok(api.http.delete("/logstream/gone"))
        ok(api.http.put("/logstream/app/budget", json=BUDGET))
        role = new_role(api, privilege("reader", "app"))
        self.user, self.key = new_user(api, role), new_key(api, role)["apiKey"]
        self.browser = signed_in(server.url, self.user)
        view(api, "ones", "SELECT n FROM app WHERE n = 1")
        ok(api.http.post("/dashboards", json={"title": "Shop"}))
        set_policy(api, LOOPBACK)
        receiver.status = 503  # So the snapshot has a notice that is still to be sent.
        self.target = add_target(api, receiver.url)
        self.rule = Rule(api, "SELECT count(*) FROM app", targets=[self.target])
        succeeds("backup", server.data, self.vault)
        receiver.status = 200
        self.rule.settled()


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with running(Standalone(tmp_path_factory.mktemp("team"))) as server, receiving() as receiver:
        yield Team(server, receiver)


def test_a_restore_brings_back_all_but_the_sessions(team, tmp_path, start_server):
    assert "snapshot: 1; they will notify" in succeeds("restore", team.vault, tmp_path / "data")
    assert (team.server.data / ".skidway/access/sessions").exists()
    assert not (tmp_path / "data/.skidway/access/sessions").exists()
    copy = start_server()
    api, original = copy.api, team.server.api
    for reader in (
        Api(copy.url, (team.user.name, team.user.password)),
        with_headers(copy.url, {"X-API-Key": team.key}),
    ):
        assert numbers(reader, "ones") == [1]
        refused(reader.post("app", {"n": 2}), 403)
    browser = with_headers(copy.url)
    browser.http.cookies = team.browser.http.cookies
    assert (status(browser), status(team.browser)) == (401, 200)
    for path in ("/logstream/app/budget", "/dashboards", "/targets", "/views"):
        assert api.get(path) == original.get(path) != []
    ok(api.http.post("/trash/gone/restore"))
    assert numbers(api, "gone") == [1]
    assert api.get(team.rule.path)["state"] == "triggered"
    eventually(lambda: not api.get(team.rule.path)["pending"], 90)
    assert len({request.headers["Idempotency-Key"] for request in team.receiver.requests}) == 1


def test_a_copy_with_its_alerts_disabled_tells_nobody_anything(team, tmp_path, start_server):
    heard = len(team.receiver.requests)
    output = succeeds("restore", team.vault, tmp_path / "data", "--disable-alerts")
    assert "snapshot: 1; they are now disabled" in output
    api = start_server().api
    rule = api.get(team.rule.path)
    assert (rule["state"], rule["pending"]) == ("disabled", [])
    assert api.get(f"{team.rule.path}/history")[0]["detail"] == "by skidway restore"
    assert len(team.receiver.requests) == heard
    ok(api.http.patch(f"{team.rule.path}/enable"))
    eventually(lambda: len(team.receiver.requests) > heard)


def test_documents_that_a_server_could_not_read_are_named_and_not_backed_up(team, tmp_path):
    store, vault = tmp_path / "data", shutil.copytree(team.vault, tmp_path / "vault")
    shutil.copytree(team.server.data / ".skidway", store / ".skidway")
    for stream in ("app", "gone"):
        shutil.copytree(team.server.data / stream, store / stream)
    damaged = set()
    for pattern, field in [
        ("access/directory.json", "accounts"),
        ("access/sessions/*", "account"),
        ("alerts/rules-*", "entries"),
        ("alerts/targets.json", "targets"),
        ("nodes/*", "url"),
        ("saved/dashboards-*", "items"),
        ("saved/views-*", "items"),
    ]:
        [path] = store.glob(f".skidway/{pattern}")
        path.write_text(json.dumps(json.loads(path.read_text()) | {field: 7}))
        damaged.add(str(path.relative_to(store)))

    def named(*arguments):
        done = skidway(*arguments)
        assert done.returncode == 1
        return {line.split()[0] for line in done.stdout.splitlines() if " is damaged" in line}

    assert named("check", store, "--quick") == damaged
    assert len(named("backup", store, vault, "--keep", "1")) == len(damaged) - 2
    assert succeeds("check", vault).count("It has snapshot") == 2
    succeeds("restore", vault, tmp_path / "new")
    succeeds("check", tmp_path / "new")
    assert (tmp_path / "new/.skidway/access/directory.json").exists()


def test_an_old_snapshot_gives_up_what_has_expired_since(tmp_path, start_server):
    server = start_server(P_RESTORE_WINDOW="600")
    server.api.ingest("app", {"n": 1})
    server.api.flush("app")
    ok(retain(server.api, "app", duration="1d"))
    ok(server.api.http.delete("/logstream/app"))
    server.stop()
    path = server.data / "app/.stream/head.json"
    head = json.loads(path.read_text())
    head["trash"][0]["expires"] -= 30 * DAY
    path.write_text(json.dumps(head))
    with new_crew() as crew:
        archive = Archive.on(LocalStore(tmp_path / "vault"))
        job = Backup(LocalStore(server.data), archive, crew, lambda _: None, lambda *_: None)
        job.save(time.time_ns() - 30 * DAY, keep=1)
    shutil.rmtree(server.data)
    succeeds("restore", tmp_path / "vault", server.data, "--clear-retention")
    api = server.start().api
    ok(api.http.post("/trash/app/restore"))
    assert (numbers(api, "app"), api.get("/logstream/app/retention")) == ([1], [])


def test_what_a_snapshot_lacks_can_be_sent_again_through_the_same_staging(tmp_path, start_server):
    server, keyed = start_server(), {"Idempotency-Key": "late"}
    server.api.ingest("app", {"n": 1})
    server.api.flush("app")
    succeeds("backup", server.data, tmp_path / "vault")
    server.api.ingest("app", {"n": 2}, keyed)
    server.stop()
    shutil.rmtree(server.data)
    succeeds("restore", tmp_path / "vault", server.data)
    server.start().api.ingest("app", {"n": 2}, keyed)
    assert numbers(server.api, "app") == [1, 2]


def test_an_import_goes_on_from_a_backup_taken_at_any_of_its_steps(tmp_path, start_server):
    """The import dies, and runs to its end between the backup's stream and its ledger."""
    steps = ["begun", "uploaded", "recorded", "committed", "closed"]
    source, store = tmp_path / "parseable", tmp_path / "old"
    for step in steps:
        parseable(source, step)
        import_parseable(tmp_path, source, store, "--stream", step, crash_at=f"import.{step}")

    def finish_imports(folder, _):
        if folder == max(steps):
            parseable(source, "later")
            imported(source, store)

    with new_crew() as crew:
        archive = Archive.on(LocalStore(tmp_path / "vault"))
        job = Backup(LocalStore(store), archive, crew, lambda _: None, finish_imports)
        assert job.save(0, keep=1)[1].flaws == {}
    assert not list(store.rglob("*.commit"))
    succeeds("restore", tmp_path / "vault", tmp_path / "data")
    imported(source, tmp_path / "data")
    api = start_server().api
    for stream in (*steps, "later"):
        assert numbers(api, stream) == [0, 1, 2]


def test_an_import_remembers_its_rows_through_the_trash(server, stream, tmp_path):
    api, old = server.api, parseable(tmp_path, stream)
    old.add("2024-06-09T00:00", {"n": [-1], "who": [["a"]]})
    imported(tmp_path, server.data)
    ok(api.http.delete(f"/logstream/{stream}"))
    api.ingest(stream, {"n": 8, "who": "ann"})
    ok(api.http.post(f"/trash/{stream}/restore"))
    columns = api.types(stream)
    api.ingest(stream, {"n": 9, "who": ["b"]})
    assert api.types(stream) == columns
    old.add("2024-07-01T00:00", {"n": [3]})
    imported(tmp_path, server.data, merge=True)
    assert numbers(api, stream) == [-1, 0, 1, 2, 3, 8, 9]

    ok(api.http.delete(f"/logstream/{stream}"))
    imported(tmp_path, server.data)
    refused(api.http.post(f"/trash/{stream}/restore"), 409, "may hold the same rows")
    assert numbers(api, stream) == [-1, 0, 1, 2, 3]


def test_an_import_neither_keeps_deleted_values_nor_brings_them_back(server, stream, tmp_path):
    api, ledgers = server.api, server.data / ".skidway/imports" / stream
    parseable(tmp_path, stream)
    imported(tmp_path, server.data)
    assert erased(api, stream, "n = 1") == 1
    entries = [path.read_bytes() for path in ledgers.glob("*/*")]
    assert entries
    assert not any(holds(entry, "zz-secret1") for entry in entries)
    imported(tmp_path, server.data)
    assert numbers(api, stream) == [0, 2]
    ok(api.http.delete(f"/logstream/{stream}?purge=true"))
    assert not ledgers.exists()


def test_a_filter_reaches_no_view_and_no_other_stream(api, new_stream):
    stream, other = new_stream(), new_stream()
    api.ingest(other, [{"n": 1}, {"n": 2}])
    for name in (stream, f"{stream}_view"):
        view(api, name, f"SELECT n FROM {other}")
    refused(erase(api, stream, "true"), 404)
    api.ingest(stream, [{"n": 1}, {"n": 2}, {"n": 3}])
    for table in (other, f"{stream}_view"):
        for condition in (
            f"n IN (SELECT n FROM {table})",
            f"n IN (FROM {table})",
            f"{table}.n = 1",
        ):
            refused(erase(api, stream, condition), 400)
    assert erased(api, stream, "n > 1", dry_run=True) == erased(api, stream, "n > 1") == 2
    assert (numbers(api, stream), numbers(api, other)) == ([1], [1, 2])


def test_an_option_that_is_not_known_deletes_no_stream(api, stream):
    api.ingest(stream, {"n": 1})
    refused(api.http.delete(f"/logstream/{stream}?dryRun=true"), 400, "dryRun")
    assert numbers(api, stream) == [1]


def test_an_address_that_cannot_be_meant_is_refused(team, tmp_path):
    for arguments, phrase in [
        (("backup", team.server.data, "s3:/vault"), "is not a folder, s3://bucket"),
        (("backup", team.server.data, ""), "is not a folder, s3://bucket"),
        (("restore", team.vault, "s3://logs/new"), "give no prefix"),
    ]:
        assert phrase in skidway(*arguments, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_the_command_deletes_restores_and_purges(server, stream):
    def trashed():
        return [row for row in records(server, "stream", "trash") if row["stream"] == stream]

    for n in (1, 2):
        server.api.ingest(stream, {"n": n})
        said = run(server, "stream", "delete", stream)[0].decode()
    first, second = trashed()
    assert f"restore {stream}` undoes that until {second['expires'][:10]}" in said
    run(server, "stream", "restore", stream, "--id", first["id"])
    assert numbers(server.api, stream) == [1]
    run(server, "stream", "restore", stream, "--replace")
    assert numbers(server.api, stream) == [2]
    assert b"for good" in run(server, "stream", "delete", stream, "--purge")[0]
    assert first["id"].encode() in run(server, "stream", "purge", stream)[0]
    assert "the trash has no" in run(server, "stream", "restore", stream, status=1)[1]


def test_the_command_changes_only_the_limit_that_it_is_given(server, stream):
    def limits(*options):
        [row] = records(server, "stream", "retention", stream, *options)
        return row["duration"], row["max_bytes"]

    ok(server.api.create(stream))
    assert limits("--duration", "30d") == ("30d", None)
    assert limits("--max-size", "2 kB") == ("30d", 2000)
    assert "'1h'" in run(server, "stream", "retention", stream, "--duration", "1h", status=1)[1]
    assert limits() == ("30d", 2000)
    assert limits("--clear") == (None, None)

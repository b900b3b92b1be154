"""skidway backup, restore and check."""

import json
import shutil
from pathlib import Path

import httpx
import pytest

from common.errors import CommandError
from common.store.local import LocalStore
from skidway.backup.archive import Archive
from skidway.backup.crew import new_crew
from skidway.backup.saving import Backup
from tests.support.api import ok
from tests.support.deployments import Standalone, arm, await_crash, refusal_to_start, running
from tests.support.lifecycle import TIMED, days_ago, erased, numbers, retain, skidway
from tests.support.shippers import Shippers


def succeeds(*arguments, **options):
    done = skidway(*arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def fails(*arguments):
    done = skidway(*arguments)
    assert done.returncode == 1, done.stdout
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout + done.stderr


def is_killed_at(step, folder, *arguments):
    (folder / "crash-at").write_text(step)
    return skidway(*arguments, cwd=folder).returncode == -9


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".drafts" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def flip(path, share=0.5):
    data = bytearray(path.read_bytes())
    data[int(len(data) * share)] ^= 0xFF
    path.write_bytes(data)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """The store of a server that died, with something in each kind of place."""
    with running(Standalone(tmp_path_factory.mktemp("original"))) as server:
        api = server.api
        ok(api.create("app", TIMED))
        rows = [{"t": days_ago(n % 3), "n": n, "m": f"w{n}", "k": "ab"[n % 2]} for n in range(900)]
        api.ingest("app", rows)
        api.compact("app")
        ok(retain(api, "app", duration="30d"))
        api.ingest("gone", {"n": 7})
        api.flush("gone")
        ok(api.http.delete("/logstream/gone"))
        api.ingest("late", {"n": 1})
        arm(server, "flush.committed")
        with pytest.raises(httpx.TransportError):
            api.flush("late")
        await_crash(server)
    LocalStore(server.data).put(".skidway/things/one.json", b'{"version":1,"a":1}')
    assert list(server.data.glob("late/.stream/commits/*"))
    return server.data


@pytest.fixture
def store(original, tmp_path):
    return Path(shutil.copytree(original, tmp_path / "store"))


def test_a_restored_store_serves_everything(store, tmp_path, start_server):
    before = contents(store)
    assert "snapshot 1" in succeeds("backup", store, tmp_path / "vault")
    assert "nothing is missing or damaged" in succeeds("check", store)
    assert contents(store) == before
    shutil.rmtree(store)
    succeeds("restore", tmp_path / "vault", tmp_path / "data")
    assert [key for key in contents(tmp_path / "data") if key.startswith(".skidway/n")] == []
    assert (tmp_path / "data/.skidway/things/one.json").read_text() == '{"version":1,"a":1}'

    api = start_server().api
    assert numbers(api, "app") == list(range(900))
    assert api.column("SELECT n FROM app WHERE search(m, 'w77')") == [77]
    assert api.get("/logstream/app/retention")[0]["duration"] == "30d"
    assert api.get("/about")["deploymentId"] != json.loads(before[".skidway/deployment.json"])["id"]
    api.ingest("late", {"n": 2})
    assert numbers(api, "late") == [1, 2]
    ok(api.http.post("/trash/gone/restore"))
    assert numbers(api, "gone") == [7]


def test_later_backups_copy_what_is_new_and_keep_what_was_deleted(tmp_path, start_server):
    server, vault = start_server(), tmp_path / "vault"
    for stream in ("app", "idle"):
        server.api.ingest(stream, [{"n": 1}, {"n": 2}])
        server.api.compact(stream)
    succeeds("backup", server.data, vault)
    first = contents(vault)
    assert "copied 0 objects" in succeeds("backup", server.data, vault)
    assert erased(server.api, "app", "n = 1") == 1
    for step in ("backup.copied", "backup.listed"):
        assert is_killed_at(step, tmp_path, "backup", server.data, vault, "--keep", "3")
        assert "snapshot 1" in succeeds("check", vault)
    assert not [key for key in contents(vault).keys() - first.keys() if "/idle/" in key]

    succeeds("restore", vault, tmp_path / "old/data", "--snapshot", "1")
    with running(Standalone(tmp_path / "old")) as old:
        assert numbers(old.api, "app") == [1, 2]
    succeeds("backup", server.data, vault, "--keep", "1")
    assert len(list(vault.glob("objects/app/**/*.parquet"))) == 1
    assert "only snapshot 4" in fails("restore", vault, tmp_path / "new", "--snapshot", "1")
    succeeds("check", vault)


def test_a_backup_follows_a_stream_whose_files_are_replaced_under_it(tmp_path, start_server):
    """Each time that it is about to copy a data file, that file is compacted and deleted."""
    server, rounds = start_server(), [3, 2]
    server.api.ingest("app", {"n": 1})
    server.api.flush("app")

    class Overtaken(LocalStore):
        def get_file(self, key, target):
            if rounds and key.endswith(".parquet"):
                server.api.ingest("app", {"n": rounds.pop()})
                server.api.compact("app")
                self.delete([key])
            return super().get_file(key, target)

    with new_crew() as crew:
        archive = Archive.on(LocalStore(tmp_path / "vault"))
        job = Backup(Overtaken(server.data), archive, crew, lambda _: None, lambda *_: None)
        assert job.save(0, keep=1)[1].flaws == {}
    succeeds("restore", tmp_path / "vault", tmp_path / "copy/data")
    with running(Standalone(tmp_path / "copy")) as copy:
        assert numbers(copy.api, "app") == [1, 2, 3]


def test_a_backup_under_load_has_each_flushed_row_once(tmp_path, start_server):
    server = start_server(P_FLUSH_INTERVAL="0.1", P_COMPACT_INTERVAL="0.05")
    with Shippers(server.url, "app", keyed=False) as shippers:
        for _ in range(3):
            shippers.send_more()
            flushed = server.api.count("app")
            server.api.flush("app")
            succeeds("backup", server.data, tmp_path / "vault", "--keep", "1")
        succeeds("check", server.data)
    succeeds("restore", tmp_path / "vault", tmp_path / "copy/data")
    with running(Standalone(tmp_path / "copy")) as copy:
        rows = [json.dumps(row) for row in copy.api.events("app")]
    assert len(rows) == len(set(rows)) >= flushed
    assert set(rows) <= {json.dumps(row) for row in server.api.events("app")}


def test_a_backup_that_was_overtaken_by_another_adds_nothing(store, tmp_path):
    def rival_cuts_in(step):
        if not archive.index().snapshots:
            succeeds("backup", store, tmp_path / "vault")

    archive = Archive.on(LocalStore(tmp_path / "vault"))
    with new_crew() as crew, pytest.raises(CommandError, match="taken over"):
        Backup(LocalStore(store), archive, crew, rival_cuts_in, lambda *_: None).save(0, keep=1)
    assert succeeds("check", tmp_path / "vault").count("It has snapshot") == 1


def test_an_interrupted_restore_keeps_servers_off_until_it_is_run_again(store, tmp_path):
    succeeds("backup", store, tmp_path / "vault")
    assert is_killed_at("restore.copied", tmp_path, "restore", "vault", "data")
    assert "half restored" in refusal_to_start(Standalone(tmp_path))
    assert "has not finished" in fails("check", tmp_path / "data")
    succeeds("restore", tmp_path / "vault", tmp_path / "data")
    succeeds("check", tmp_path / "data")


def test_nothing_is_written_over(store, original, tmp_path):
    vault, before = tmp_path / "vault", contents(store)
    succeeds("backup", store, vault)
    assert "is a live store" in fails("restore", vault, store)
    assert "is no backup" in fails("restore", store, tmp_path / "new")
    assert "is in use" in fails("backup", original, store)
    assert "overlaps" in fails("backup", store, store / "inside")
    assert not (store / "inside").exists()
    assert "overlaps" in fails("restore", vault, vault / "inside")
    assert "no Skidway store" in fails("backup", vault, tmp_path / "new")
    assert "neither" in fails("check", tmp_path)
    assert contents(store) == before
    (store / ".skidway/deployment.json").write_text('{"id":"other","store_kind":"Local drive"}')
    assert "another deployment" in fails("backup", store, vault)
    shutil.rmtree(store / ".skidway")
    assert "has app/" in fails("restore", vault, store)
    assert not (tmp_path / "new").exists()


def test_check_names_each_object_that_is_missing_or_damaged(store):
    def one(pattern, number=0):
        return sorted(store.glob(pattern))[number]

    listed = [
        json.loads(path.read_text())["files"][0]["key"] for path in store.glob("app/date=*/*.json")
    ]
    lost, short, rotten = (store / key for key in sorted(listed))
    commit, head = one("late/.stream/commits/*"), store / "gone/.stream/head.json"
    words, summaries = one("app/.stream/rewrites/*.words"), one("app/.stream/rewrites/*.summaries")
    state = store / ".skidway/things/one.json"
    lost.unlink()
    head.unlink()
    for path in (short, commit, state):
        path.write_bytes(path.read_bytes()[:-9])
    flip(rotten, 0.1)
    flip(words, 0.9)
    flip(summaries, 0.04)

    def named(*options):
        lines = fails("check", store, *options).splitlines()[:-1]
        return {store / line.split()[0]: line.split()[2].rstrip(":") for line in lines}

    quick = {lost: "missing", head: "missing", commit: "damaged", state: "damaged"}
    assert named("--quick") == quick
    assert named() == quick | dict.fromkeys([short, rotten, words, summaries], "damaged")


def test_damage_in_a_backup_is_named_and_can_be_mended(store, tmp_path):
    vault = tmp_path / "vault"
    succeeds("backup", store, vault)
    [copy] = vault.glob("objects/late/**/*.parquet")
    flip(copy)
    assert f"{copy.name} is damaged" in fails("check", vault)
    assert f"{copy.name} is damaged" in fails("restore", vault, tmp_path / "data")
    assert f"{copy.name} is missing" in fails("check", tmp_path / "data")
    copy.unlink()
    assert f"{copy.name} is missing" in fails("check", vault, "--quick")
    assert "copied 1 objects" in succeeds("backup", store, vault)
    succeeds("check", vault)


def test_a_damaged_store_does_not_push_sound_snapshots_out(store, tmp_path):
    vault = tmp_path / "vault"
    succeeds("backup", store, vault)
    shutil.rmtree(store / "app")
    assert "app/.stream/head.json is missing" in fails("backup", store, vault, "--keep", "1")
    assert succeeds("check", vault).count("It has snapshot") == 2
    succeeds("restore", vault, tmp_path / "data")
    assert len(list(tmp_path.glob("data/app/**/*.parquet"))) == 3
